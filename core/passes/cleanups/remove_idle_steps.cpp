// A node whose settings make it hand on its input: a Reshape to the shape that it has, a Transpose
// that keeps the order, a Concat of one, a Pad by nothing, x + 0 or x · 1. Its readers read x.

#include <algorithm>

#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

/// If all sizes but one are kept, the number of elements keeps that one too.
bool keeps_shape(const Shape& shape, const std::vector<int64_t>& target, bool copies_for_zero) {
  if (target.size() != shape.size()) return false;
  size_t others = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_kept =
        target[axis] == 0 ? copies_for_zero : target[axis] > 0 && target[axis] == shape[axis];
    others += is_kept ? 0 : 1;
  }
  return others <= 1;
}

bool moves_nothing(const Node& node, const GraphIndex& index) {
  const Graph& graph = index.graph();
  if (node.op_type == "Concat") return node.inputs.size() == 1;
  if (node.op_type == "Split") return node.outputs.size() == 1;
  if (node.op_type == "Transpose") {
    const auto* order = node.find<std::vector<int64_t>>("perm");
    return order && std::ranges::is_sorted(*order);
  }
  if (const std::optional<Padding> padding = padding_of(node, index))
    return std::ranges::count(padding->pads, 0) == std::ssize(padding->pads);

  // What an output declares is not checked when the model runs.
  const Shape* shape = index.is_output(node.input(0)) ? nullptr : graph.shape(node.input(0));
  if (!shape) return false;
  if (node.op_type == "Flatten")
    return shape->size() == 2 && resolve_axis(node.get<int64_t>("axis", 1), 2) == 1U;
  if (node.op_type == "Reshape") {
    const auto target = integers_of(node, "shape", 1, index);
    return target && keeps_shape(*shape, *target, node.get<int64_t>("allowzero", 0) == 0);
  }
  const Shape* result = index.is_output(node.outputs[0]) ? nullptr : graph.shape(node.outputs[0]);
  if (!is_fixed(shape) || !result || *result != *shape) return false;
  if (node.op_type != "Slice") return is_one_of(node.op_type, {"Expand", "Tile"});
  const auto steps = integers_of(node, "steps", 4, index);
  return steps && std::ranges::all_of(*steps, [](int64_t step) { return step > 0; });
}

/// The operand that a node of arithmetic leaves as it is, or null.
const std::string* unchanged_operand(const Node& node, const GraphIndex& index) {
  const bool adds = is_one_of(node.op_type, {"Add", "Sub"});
  if (!adds && !is_one_of(node.op_type, {"Mul", "Div"})) return nullptr;
  for (size_t kept = 0; kept < (is_one_of(node.op_type, {"Add", "Mul"}) ? 2U : 1U); ++kept) {
    const Tensor* other = index.graph().constant(node.input(1 - kept));
    if (other && scalar_of(node.input(1 - kept), index) == (adds ? 0 : 1) &&
        other->rank() <= rank_of(index.graph(), node.input(kept)).value_or(0)) {
      return &node.input(kept);
    }
  }
  return nullptr;
}

void remove(const Node& node, Rewriter& rewriter) {
  if (!node.domain.empty()) return;
  if (moves_nothing(node, rewriter.index())) return rewriter.bypass(node.input(0));
  if (const std::string* operand = unchanged_operand(node, rewriter.index()))
    rewriter.bypass(*operand);
}

}  // namespace

size_t remove_idle_steps(Model& model, const Runtime& /*runtime*/) {
  infer_static_types(model);
  return Rewriter::run(model, remove);
}

}  // namespace quantscope::passes
