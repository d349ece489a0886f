// Arithmetic on a shape that is only partly fixed. A size that is picked from its fixed part
// becomes a constant. So does the target of a Reshape, if it can be said with 0 for a size that the
// input has at the same place, or with −1 for its one open size.

#include <algorithm>

#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/passes/rewriter.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

/// A number, a tensor's size along an axis, or neither.
struct Size {
  std::optional<int64_t> value;
  std::string tensor;
  size_t axis = 0;
};
using Sizes = std::vector<Size>;

/// Python's, for a step of 1.
Sizes slice(const Sizes& all, int64_t start, int64_t end) {
  const int64_t count = std::ssize(all);
  const auto place = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + count : at, 0, count);
  };
  return {all.begin() + place(start), all.begin() + std::max(place(start), place(end))};
}

class SizeFolder {
 public:
  void operator()(const Node& node, Rewriter& rewriter) {
    const GraphIndex& index = rewriter.index();
    if (node.is("Reshape")) return fix_target(node, rewriter);
    const std::string& result = node.outputs[0];
    const ElementType type = index.graph().element_type(result);
    const std::optional<size_t> rank = rank_of(index.graph(), result);
    if (!node.domain.empty() || bits_of(type) < 32 || !is_signed_integer(type) ||
        rank.value_or(2) > 1) {
      return;
    }
    const std::optional<Sizes> sizes = result_of(node, index);
    if (!sizes) return;
    known_.emplace(result, *sizes);
    if (index.is_output(result) || !std::ranges::all_of(*sizes, is_number)) return;
    std::vector<int64_t> values;
    for (const Size& size : *sizes) values.push_back(*size.value);
    const Shape shape = rank == 0U ? Shape() : Shape{std::ssize(values)};
    rewriter.bypass(rewriter.constant("value", convert(Tensor::of(shape, values), type)));
  }

 private:
  static bool is_number(const Size& size) { return size.value.has_value(); }

  std::optional<Sizes> sizes_in(const std::string& tensor, const Graph& graph) const {
    constexpr size_t kHighestRank = 16;
    if (const auto found = known_.find(tensor); found != known_.end()) return found->second;
    const Shape* shape = graph.shape(tensor);
    if (!is_fixed(shape) || shape->size() > 1 || element_count(*shape) > kHighestRank ||
        !is_integer(graph.element_type(tensor))) {
      return std::nullopt;
    }
    Sizes sizes(element_count(*shape));
    if (const Tensor* constant = graph.constant(tensor)) {
      std::ranges::transform(to_vector<int64_t>(*constant), sizes.begin(),
                             [](int64_t value) { return Size{value}; });
    }
    return sizes;
  }

  static std::optional<Sizes> shape_of(const Node& node, const GraphIndex& index) {
    const Shape* shape = index.graph().shape(node.input(0));
    // What an output declares is not checked when the model runs.
    if (!shape || index.is_output(node.input(0))) return std::nullopt;
    Sizes sizes;
    for (const int64_t size : *shape)
      sizes.push_back(size == kDynamic ? Size{{}, node.input(0), sizes.size()} : Size{size});
    return slice(sizes, node.get<int64_t>("start", 0), node.get<int64_t>("end", INT64_MAX));
  }

  static std::optional<Sizes> part_of(const Sizes& all, const Node& node, const GraphIndex& index) {
    if (node.op_type == "Slice") {
      const auto starts = integers_of(node, "starts", 1, index);
      const auto ends = integers_of(node, "ends", 2, index);
      const bool is_dense = node.input(4).empty() || scalar_of(node.input(4), index) == 1;
      if (!starts || !ends || starts->size() != 1 || ends->size() != 1 || !is_dense)
        return std::nullopt;
      return slice(all, starts->front(), ends->front());
    }
    const auto places = integers_of(node, "", 1, index);
    if (!places) return std::nullopt;
    Sizes picked;
    for (const int64_t place : *places) {
      const std::optional<size_t> at = resolve_axis(place, all.size());
      if (!at) return std::nullopt;
      picked.push_back(all[*at]);
    }
    return picked;
  }

  std::optional<Sizes> result_of(const Node& node, const GraphIndex& index) const {
    if (node.op_type == "Shape") return shape_of(node, index);
    std::optional<Sizes> first = sizes_in(node.input(0), index.graph());
    if (!first || is_one_of(node.op_type, {"Cast", "Squeeze", "Unsqueeze"})) return first;
    if (is_one_of(node.op_type, {"Slice", "Gather"})) return part_of(*first, node, index);
    if (node.op_type != "Concat") return std::nullopt;
    for (const std::string& input : std::span(node.inputs).subspan(1)) {
      const std::optional<Sizes> more = sizes_in(input, index.graph());
      if (!more) return std::nullopt;
      first->insert(first->end(), more->begin(), more->end());
    }
    return first;
  }

  void fix_target(const Node& reshape, Rewriter& rewriter) const {
    const auto found = known_.find(reshape.input(1));
    if (found == known_.end() || std::ranges::all_of(found->second, is_number)) return;
    const bool allows_zero = reshape.get<int64_t>("allowzero", 0) != 0;
    std::vector<int64_t> target;
    for (const Size& size : found->second) {
      if (allows_zero && size.value == 0) return;
      const bool is_kept = size.tensor == reshape.input(0) && size.axis == target.size();
      target.push_back(size.value.value_or(is_kept ? 0 : -1));
    }
    // If another size may be 0, the size that −1 stands for is undefined.
    const auto open = std::ranges::count(target, -1);
    const bool had_it = std::ranges::count(found->second, -1, &Size::value) > 0;
    if (open > 1 || (open == 1 && !had_it && std::ranges::count(target, 0) > 0)) return;
    rewriter.finish(
        "Reshape",
        {reshape.input(0), rewriter.constant("shape", Tensor::of({std::ssize(target)}, target))});
  }

  ByName<Sizes> known_;
};

}  // namespace

size_t fold_sizes(Model& model, const Runtime& /*runtime*/) {
  const size_t nodes = model.graph.nodes.size();
  if (std::ranges::none_of(model.graph.nodes, reads_shape_only)) return 0;
  do {
    infer_static_types(model);
  } while (Rewriter::run(model, SizeFolder()) > 0);
  return nodes - model.graph.nodes.size();
}

}  // namespace quantscope::passes
