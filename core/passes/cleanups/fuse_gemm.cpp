// Add(MatMul(x, W), b) = Gemm(x, W, b).
//
// x must be a matrix, W and b constant, and nothing else may read the product.

#include "core/passes/affine.h"
#include "core/passes/cleanups/cleanups.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

/// Before it, attributes say how a bias broadcasts.
constexpr int64_t kOldestOpset = 7;

void fuse(const Node& add, Rewriter& rewriter) {
  if (!add.is("Add") || rewriter.opset() < kOldestOpset) return;
  const Graph& graph = rewriter.graph();
  const std::optional<LinearLayer> layer = layer_writing(add.outputs[0], rewriter.index());
  if (!layer || layer->channel_axis() != 1 || graph.constant(layer->bias_name(graph))->rank() > 2)
    return;
  rewriter.finish("Gemm",
                  {layer->input(graph), layer->weight_name(graph), layer->bias_name(graph)});
}

}  // namespace

size_t fuse_gemm(Model& model, const Runtime& /*runtime*/) { return Rewriter::run(model, fuse); }

}  // namespace quantscope::passes
