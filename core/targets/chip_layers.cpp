#include "core/targets/chip_layers.h"

#include <cmath>
#include <set>

namespace quantscope::targets {

std::vector<Layer> find_chip_layers(const EncodedModel& model) {
  const GraphIndex index(model.model.graph);
  const FusionPolicy policy{
      .bias = true, .leaky_relu = true, .is_encoded = [&](const std::string& name) {
        return model.encodings.tensors.contains(name);
      }};
  std::vector<Layer> layers;
  std::set<const Node*> fused;
  for (const Node& node : index.graph().nodes) {
    if (fused.contains(&node) || reads_shape_only(node)) continue;
    for (size_t i = 0; i < (node.is("Split") ? node.outputs.size() : 1); ++i) {
      const Layer& layer = layers.emplace_back(layer_at(node, i, index, policy));
      fused.insert(layer.nodes.begin(), layer.nodes.end());
    }
  }
  return layers;
}

bool has_fixed_top(const Layer& layer) {
  const Range& clamp = layer.clamp;
  return clamp.max > 0 && std::isfinite(clamp.max) && (clamp.min == 0 || clamp.min == -clamp.max);
}

}  // namespace quantscope::targets
