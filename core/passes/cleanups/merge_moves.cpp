// Transpose(Transpose(x, p), q) = Transpose(x, p[q]), and Reshape(any reshape of x, s) =
// Reshape(x, s).
//
// Nothing else may read the first result, and s must not copy a size with 0.

#include <algorithm>

#include "core/graph/operators.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

void merge(const Node& node, Rewriter& rewriter) {
  const GraphIndex& index = rewriter.index();
  const Node* first = index.producer(node.input(0));
  if (!first || !first->domain.empty() || index.sole_reader(node.input(0)) != &node) return;
  if (node.is("Reshape") &&
      is_one_of(first->op_type, {"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) {
    const auto target = integers_of(node, "shape", 1, index);
    if (!target || std::ranges::count(*target, 0) > 0) return;
    Node merged = node;
    merged.inputs[0] = first->input(0);
    rewriter.put(std::move(merged));
  } else if (node.is("Transpose") && first->op_type == "Transpose") {
    const auto inner = first->get<std::vector<int64_t>>("perm", {});
    auto order = node.get<std::vector<int64_t>>("perm", {});
    if (order.empty() || !std::ranges::is_permutation(order, inner)) return;
    for (int64_t& axis : order) {
      const std::optional<size_t> at = resolve_axis(axis, inner.size());
      if (!at) return;
      axis = inner[*at];
    }
    rewriter.finish("Transpose", {first->input(0)}, {{"perm", order}});
  }
}

}  // namespace

size_t merge_moves(Model& model, const Runtime& /*runtime*/) {
  const size_t nodes = model.graph.nodes.size();
  Rewriter::run(model, merge);
  return nodes - model.graph.nodes.size();
}

}  // namespace quantscope::passes
