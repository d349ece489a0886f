// Conv, ConvTranspose, Gemm or MatMul, then BatchNormalization: the layer alone, with
// W' = m · W and b' = m · (b − mean) + β, where m = γ / sqrt(variance + ε).
//
// Nothing else may read the layer's result. Its weights must be constant float32, a Gemm must have
// alpha = beta = 1, and a ConvTranspose one group.

#include "core/graph/operators.h"
#include "core/passes/affine.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

std::string why_it_stays(const Node& norm, const GraphIndex& index) {
  if (!affine_of_batch_norm(norm, index.graph()))
    return "it is in training mode, or its parameters are not constant";
  const std::string& input = norm.input(0);
  const Node* before = index.producer(input);
  if (!layer_writing(input, index)) {
    return before && multiplies_matrices(before->op_type)
               ? "the " + before->op_type + " before it has settings or weights that cannot take it"
               : "no Conv, ConvTranspose or Gemm comes before it";
  }
  return index.is_output(input) || index.readers(input).size() > 1
             ? "its input has other readers"
             : "its channels or values do not suit the layer before it";
}

void fold_norms(const PassContext& context) {
  Graph& graph = context.model.graph;
  read_constants_directly(graph);
  ByName<std::string> labels;
  for (const Node& node : graph.nodes) {
    if (node.is("BatchNormalization")) labels.emplace(node.outputs[0], node.label());
  }
  const std::vector<std::string> in_order = tensors_in_order(graph);
  fold_batch_norms(context.model, context.host.runtime);

  const GraphIndex index(graph);
  for (const std::string& result : in_order) {
    if (!labels.contains(result)) continue;
    if (const Node* norm = index.producer(result); norm && norm->is("BatchNormalization")) {
      context.outcome.left(norm->label(), why_it_stays(*norm, index));
    } else {
      context.outcome.did({"folded", "BatchNormalization node"}, labels.at(result));
    }
  }
}

}  // namespace

Pass fold_batch_norm() {
  return {.name = "fold_batch_norm",
          .summary = "Folds BatchNormalization into the Conv, ConvTranspose or Gemm before it.",
          .looks_for = "BatchNormalization",
          .prepare = always(in_every_graph(fold_norms))};
}

}  // namespace quantscope::passes
