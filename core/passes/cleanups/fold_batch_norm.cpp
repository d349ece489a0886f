// A linear layer, then BatchNormalization: the layer alone, with other weights and bias.
//
// Nothing else may read the layer's output, and the normalization must be in inference mode.

#include "core/passes/affine.h"
#include "core/passes/cleanups/cleanups.h"

namespace quantscope::passes {

size_t fold_batch_norms(Model& model, const Runtime& /*runtime*/) {
  return fold_affine(
      model.graph, [](const Node& norm, const LinearLayer& layer, const Graph& graph) {
        return layer.channel_axis() == 1 ? affine_of_batch_norm(norm, graph) : std::nullopt;
      });
}

}  // namespace quantscope::passes
