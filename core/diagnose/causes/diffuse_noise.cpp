// No layer dominates: small errors add up, often as shifts of the channels' means.

#include <format>
#include <numeric>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/quantize/pair_with_factors.h"

namespace quantscope::diagnose {

Hypothesis suspect_diffuse_noise(const CauseContext& context) {
  const std::vector<size_t> layers = context.by_impact();
  const double total = std::accumulate(context.impacts.begin(), context.impacts.end(), 0.0);
  if (layers.empty() || context.impacts[layers[0]] > kDominantShare * total) return {};

  using enum quantize::EditKind;
  Hypothesis hypothesis{
      .fixes = {{{biases}, true}, {{equalization, ranges, biases}, true}},
      .global_evidence = std::format(
          "No one layer accounts for the loss: the worst of {}, '{}', has {} of all impact.",
          counted(layers.size(), "layer"), context.layer(layers[0]).name,
          percent(context.impacts[layers[0]] / total))};
  if (!quantize::tensors_to_smooth(context.models, {{smoothing}}).empty())
    hypothesis.fixes.insert(hypothesis.fixes.begin() + 1, {{smoothing, per_channel}, true});
  if (!quantize::gates_to_equalize(context.models, {{gate_factors}}).empty())
    hypothesis.fixes.push_back({{gate_factors, equalization, ranges, biases}, true});
  size_t elements = 0;
  for (const size_t at : layers) {
    hypothesis.suspects.push_back({at});
    if (const auto& linear = context.layer(at).linear)
      elements += linear->weight(context.graph()).size();
  }
  if (elements <= kMostWeightsToRound)
    hypothesis.fixes.push_back({{equalization, ranges, rounding}, true});
  const auto has_blocks = [](const auto& entry) { return entry.second.block_size > 0; };
  if (std::ranges::any_of(context.models.given.encodings.tensors, has_blocks))
    hypothesis.fixes.insert(hypothesis.fixes.end(), {{{small_blocks}, true}, {{eight_bits}, true}});
  // Under one scale for all channels, the weights' noise would hide what wider activations gain.
  const bool has_one_scale = std::ranges::any_of(layers, [&](size_t at) {
    const std::optional<LinearLayer>& linear = context.layer(at).linear;
    return linear && linear->matrix().outputs() > 1 &&
           context.models.encoding(linear->weight_name(context.graph()))->per_tensor();
  });
  const bool is_static = !context.fits.empty();
  hypothesis.fixes.push_back(has_one_scale && is_static && !context.target
                                 ? Fix{{per_channel, wide}, true}
                                 : Fix{{wide}, true});
  return hypothesis;
}

}  // namespace quantscope::diagnose
