// Attention divides by √d. MatMul(q / c, k) and MatMul(q, k) / c both become MatMul(q', k), where
// q' comes from a projection whose weight and bias were divided by c.
//
// c must be one constant, and not 0 or 1. Between the projection and the Div there may be reshapes,
// transposes and one Split, of which only q's columns are divided. Nothing else may read the
// tensors on that way.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/graph/operators.h"
#include "core/passes/affine.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

/// The elements that one output of a Split takes, wherever moves put them: those at an index i
/// along `axis` for which i / stride % period lies in [first, end).
struct Part {
  size_t axis = 0;
  int64_t stride = 1;
  int64_t period = 1;
  int64_t first = 0;
  int64_t end = 1;

  bool holds(int64_t index) const {
    return index / stride % period >= first && index / stride % period < end;
  }
};

std::optional<Part> part_of(const Node& split, const std::string& output, const GraphIndex& index) {
  const std::optional<std::vector<int64_t>> sizes = sizes_of_parts(split, index);
  const std::optional<size_t> axis = resolve_axis(
      split.get<int64_t>("axis", 0), rank_of(index.graph(), split.input(0)).value_or(0));
  if (!sizes || !axis || std::ranges::min(*sizes) < 1) return std::nullopt;
  const auto own =
      sizes->begin() + (std::ranges::find(split.outputs, output) - split.outputs.begin());
  const int64_t first = std::reduce(sizes->begin(), own);
  return Part{*axis, 1, std::reduce(sizes->begin(), sizes->end()), first, first + *own};
}

/// A reshape keeps each element's offset, so the part keeps its stride in elements.
std::optional<Part> before_reshape(Part part, const Shape& from, const Shape& to) {
  for (const int64_t size : std::span(to).subspan(part.axis + 1)) {
    if (size < 1) return std::nullopt;
    part.stride *= size;
  }
  for (part.axis = from.size(); part.axis-- > 0 && from[part.axis] > 0;
       part.stride /= from[part.axis]) {
    if (from[part.axis] % (part.stride * part.period) == 0) return part;
    if (part.stride % from[part.axis] != 0) break;
  }
  return std::nullopt;
}

std::optional<Part> before_move(Part part, const Node& move, const Graph& graph) {
  const Shape* from = graph.shape(move.input(0));
  const Shape* to = graph.shape(move.outputs[0]);
  if (!from || !to) return std::nullopt;
  if (!move.is("Transpose")) return before_reshape(part, *from, *to);
  const auto* order = move.find<std::vector<int64_t>>("perm");
  part.axis = order ? static_cast<size_t>(order->at(part.axis)) : from->size() - 1 - part.axis;
  return part;
}

struct Projection {
  LinearLayer layer;
  Part columns;
};

/// Or else why there is none.
std::variant<Projection, std::string> projection_behind(std::string tensor,
                                                        const GraphIndex& index) {
  constexpr size_t kMostSteps = 32;
  const std::string unclear = "the columns that its Split takes cannot be determined";
  const Graph& graph = index.graph();
  std::optional<Part> part;
  for (size_t step = 0; step <= kMostSteps; ++step) {
    const Node* reader = index.sole_reader(tensor);
    if (!reader || std::ranges::count(reader->inputs, tensor) > 1)
      return "'" + tensor + "' has other readers";
    if (const auto layer = layer_writing(tensor, index);
        layer && layer->weight(graph).rank() == 2) {
      if (part && part->axis + 1 != rank_of(graph, tensor)) return unclear;
      return Projection{*layer, part.value_or(Part())};
    }
    const Node* node = index.producer(tensor);
    if (!node || !node->domain.empty()) break;
    if (node->op_type == "Split" && !part) {
      if (part = part_of(*node, tensor, index); !part) return unclear;
    } else if (node->op_type != "Transpose" &&
               (!reshapes(node->op_type) || node->op_type == "Dropout")) {
      break;
    } else if (part) {
      if (part = before_move(*part, *node, graph); !part) return unclear;
    }
    tensor = node->input(0);
  }
  return "no MatMul or Gemm with constant weights leads to it";
}

/// The tensor that may be divided in the Div's place, or null.
const std::string* dividend_of(const Node& div, const GraphIndex& index) {
  const Node* before = index.producer(div.input(0));
  if (before && before->is("MatMul") && !index.graph().constant(before->input(0)) &&
      !index.graph().constant(before->input(1))) {
    return &before->input(0);
  }
  const bool feeds_a_product = std::ranges::any_of(
      index.readers(div.outputs[0]),
      [](const Node* node) { return node->domain.empty() && is_matrix_product(node->op_type); });
  return feeds_a_product ? &div.input(0) : nullptr;
}

void fold_divisions(const PassContext& context) {
  Graph& graph = context.model.graph;
  read_constants_directly(graph);
  const Graph before = graph;
  const GraphIndex index(before);
  LayerEditor editor(graph);
  NameSet folded;
  for (const Node& div : before.nodes) {
    const double divisor = div.is("Div") ? scalar_of(div.input(1), index).value_or(0) : 0;
    if (!std::isnormal(divisor) || divisor == 1) continue;
    const std::string* dividend = dividend_of(div, index);
    if (!dividend || rank_of(before, div.input(1)) > rank_of(before, div.input(0)).value_or(1))
      continue;
    const auto found = index.sole_reader(div.input(0)) ? projection_behind(*dividend, index)
                                                       : "'" + div.input(0) + "' has other readers";
    if (const auto* why_not = std::get_if<std::string>(&found)) {
      context.outcome.left(div.label(), *why_not);
      continue;
    }
    const auto& [layer, columns] = std::get<Projection>(found);
    std::vector<float> factors;
    while (factors.size() < layer.matrix().outputs())
      factors.push_back(columns.holds(std::ssize(factors)) ? static_cast<float>(1 / divisor) : 1);
    editor.apply(Affine::scaling(std::move(factors)), layer);
    context.outcome.did({"folded", "Div node"}, div.label());
    graph.nodes[index.position(div)] = {"", "Identity", "", {div.input(0)}, div.outputs};
    folded.insert(div.outputs[0]);
  }
  drop_identities(graph, folded);
}

}  // namespace

Pass fold_div_into_matmul() {
  return {.name = "fold_div_into_matmul",
          .summary = "Folds attention's division by a constant into the projection before it.",
          .looks_for = "Div by one constant before or after a MatMul",
          .prepare = always(in_every_graph(fold_divisions))};
}

}  // namespace quantscope::passes
