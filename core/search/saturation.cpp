#include "core/search/saturation.h"

#include <algorithm>

#include "core/encodings/writing/write.h"
#include "core/kernels/saturation_meter.h"

namespace quantscope::search {
namespace {

/// A layer that saturates does so at many places of each sample, so a few samples show it.
constexpr size_t kSamplesForSaturation = 8;
/// In squared codes: a tenth of what rounding the result adds, or 0.4 dB.
constexpr double kHarmlessSaturation = 0.1 / 12;

}  // namespace

std::vector<size_t> saturating_layers(const quantize::EditablePair& models, EncodedModel model,
                                      const Evaluator& evaluator) {
  // The meter knows a layer by its node's name, which a model need not give.
  for (Node& node : model.model.graph.nodes) node.name = node.outputs[0];
  const kernels::SaturationMeter meter;
  evaluator.first(kSamplesForSaturation)
      .score(write_encodings(std::move(model.model), model.encodings), {.simulator = &meter});
  std::vector<size_t> layers;
  for (const auto& [tensor, noise] : meter.noise()) {
    if (noise > kHarmlessSaturation) layers.push_back(models.layer_of.at(tensor));
  }
  std::ranges::sort(layers);
  return layers;
}

}  // namespace quantscope::search
