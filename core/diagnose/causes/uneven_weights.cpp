// Weights that share a scale differ so much in size that the small ones round to little or nothing:
// whole channels under one scale, those that read most of an input's channels, or the outer taps of
// kernels whose branches were merged.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"

namespace quantscope::diagnose {
namespace {

/// The largest magnitude in each output and input channel, and at each place of the kernel. All are
/// sorted.
struct Sizes {
  std::vector<float> channels;
  std::vector<float> inputs;
  std::vector<float> taps;

  Sizes(const LinearLayer& linear, const Graph& graph)
      : channels(linear.matrix().outputs()),
        inputs(linear.matrix().inputs()),
        taps(linear.matrix().kernel_size()) {
    const std::span<const float> weight = linear.weight(graph).values<float>();
    linear.matrix().for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
      float largest = 0;
      for (size_t i = 0; i < count; ++i) {
        const float size = std::abs(weight[offset + i]);
        largest = std::max(largest, size);
        if (size > taps[i]) taps[i] = size;
      }
      // Most kernels raise no maximum, and a store would make each wait for the one before.
      if (largest > channels[output]) channels[output] = largest;
      if (largest > inputs[input]) inputs[input] = largest;
    });
    std::ranges::sort(channels);
    std::ranges::sort(inputs);
    std::ranges::sort(taps);
  }
};

/// No scale for each channel helps there. The channels to even out are those of the layer before.
std::optional<Suspect> read_unevenly(size_t at, const std::vector<float>& inputs,
                                     const CauseContext& context) {
  const LinearLayer& linear = context.layer(at).linear.value();
  const auto source = context.models.layer_of.find(linear.input(context.graph()));
  const float median = inputs[inputs.size() / 2];
  if (!context.statistics || linear.matrix().is_depthwise() ||
      inputs.back() <= kUnevenWeightFactor * median || source == context.models.layer_of.end() ||
      !context.layer(source->second).linear) {
    return std::nullopt;
  }
  return Suspect{source->second,
                 std::format("The weights of '{}' reach {:.3g} on one of its channels, and {:.3g} "
                             "on the median one. They share their scales.",
                             context.layer(at).name, inputs.back(), median),
                 {at}};
}

}  // namespace

Hypothesis suspect_uneven_weights(const CauseContext& context) {
  using enum quantize::EditKind;
  const float uneven = context.statistics ? kUnevenWeightFactorToTry : kUnevenWeightFactor;
  Hypothesis hypothesis{.fixes = {{{per_channel}}, {{equalization, biases}}}};
  bool has_uneven_taps = false;
  for (size_t at = 0; at < context.models.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = context.layer(at).linear;
    if (!linear || linear->weight(context.graph()).size() == 0) continue;
    const Encoding& encoding = *context.models.encoding(linear->weight_name(context.graph()));
    const auto [channels, inputs, taps] = Sizes(*linear, context.graph());
    const float median = channels[channels.size() / 2];
    if (std::optional<Suspect> before = read_unevenly(at, inputs, context)) {
      const auto known = std::ranges::find(hypothesis.suspects, before->layer, &Suspect::layer);
      known == hypothesis.suspects.end() ? hypothesis.suspects.push_back(std::move(*before))
                                         : known->companions.push_back(at);
    } else if (encoding.per_tensor() && channels.back() > uneven * median) {
      std::string evidence = std::format(
          "Its weights have one scale, and the widest channel reaches {:.3g} where the median "
          "reaches {:.3g}. ",
          channels.back(), median);
      const auto coarse = std::ranges::count_if(
          channels, [&](float size) { return size < 2 * encoding.scales[0]; });
      evidence +=
          coarse > 0
              ? std::format("{} of {} channels are left under 4 codes.", coarse, channels.size())
              : std::format("That leaves the median {:.0f} steps.", median / encoding.scales[0]);
      hypothesis.suspects.push_back({at, std::move(evidence)});
    } else if (const float usual = taps[(taps.size() - 1) / 2];
               taps.back() > kUnevenWeightFactor * usual) {
      has_uneven_taps = true;
      hypothesis.suspects.push_back(
          {at, std::format("One tap of its kernels reaches {:.3g} and the others {:.3g}, as when "
                           "branches are merged. They share their scales.",
                           taps.back(), usual)});
    }
  }
  if (has_uneven_taps)
    hypothesis.fixes.insert(hypothesis.fixes.end(), {{{rounding}}, {{to_float}}});
  return hypothesis;
}

}  // namespace quantscope::diagnose
