// BatchNormalization(x) = a depthwise 1×1 Conv with the weights m = γ / sqrt(variance + ε) and the
// bias β − m · mean.
//
// x must have four axes, and the parameters must be constant.

#include "core/passes/affine.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

void to_conv(const Node& norm, Rewriter& rewriter) {
  if (!norm.is("BatchNormalization")) return;
  const Graph& graph = rewriter.graph();
  const std::optional<Affine> affine = affine_of_batch_norm(norm, graph);
  if (!affine) return rewriter.leave("it is in training mode, or its parameters are not constant");
  const ElementType type = graph.element_type(norm.input(0));
  if (rank_of(graph, norm.input(0)) != 4U || !is_float(type))
    return rewriter.leave("its input is not known to have four axes");
  if (type == ElementType::float64) return rewriter.leave("runtimes have no Conv in float64");
  const int64_t channels = std::ssize(affine->scales);
  const Tensor weight = convert(Tensor::of({channels, 1, 1, 1}, affine->scales), type);
  const Tensor bias = convert(Tensor::of({channels}, affine->shifts), type);
  rewriter.finish(
      "Conv", {norm.input(0), rewriter.constant("weight", weight), rewriter.constant("bias", bias)},
      {{"group", channels}, {"kernel_shape", std::vector<int64_t>{1, 1}}});
}

void convert_all(const PassContext& context) {
  read_constants_directly(context.model.graph);
  Rewriter::run(context.model, to_conv, &context.outcome, {"converted", "BatchNormalization node"});
}

}  // namespace

Pass convert_bn_to_conv() {
  return {.name = "convert_bn_to_conv",
          .summary = "Turns BatchNormalization into a depthwise 1x1 Conv.",
          .looks_for = "BatchNormalization",
          .prepare = always(in_every_graph(convert_all))};
}

}  // namespace quantscope::passes
