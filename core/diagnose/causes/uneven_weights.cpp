// Weights that share a scale differ so much in size that the small ones round to little or nothing:
// whole channels under one scale, those that read most of an input's channels, or the outer taps of
// kernels whose branches were merged.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"

namespace quantscope {
namespace {

/// The largest magnitude in each output and input channel, and at each place of the kernel. All are
/// sorted.
struct Sizes {
  std::vector<float> channels;
  std::vector<float> inputs;
  std::vector<float> taps;

  Sizes(const LinearLayer& layer, const Graph& graph)
      : channels(layer.matrix().outputs()),
        inputs(layer.matrix().inputs()),
        taps(layer.matrix().kernel_size()) {
    const std::span<const float> weight = layer.weight(graph).values<float>();
    layer.matrix().for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
      for (size_t i = 0; i < count; ++i) {
        channels[output] = std::max(channels[output], std::abs(weight[offset + i]));
        inputs[input] = std::max(inputs[input], std::abs(weight[offset + i]));
        taps[i] = std::max(taps[i], std::abs(weight[offset + i]));
      }
    });
    std::ranges::sort(channels);
    std::ranges::sort(inputs);
    std::ranges::sort(taps);
  }
};

/// No scale for each channel helps there. The channels to even out are those of the layer before.
std::optional<Suspect> read_unevenly(size_t at, const std::vector<float>& inputs,
                                     const Clues& clues) {
  constexpr float kUnevenInputs = 16;
  const LinearLayer& layer = clues.site(at).linear.value();
  const auto source = clues.specimen.site_of.find(layer.input(clues.graph()));
  const float median = inputs[inputs.size() / 2];
  if (!clues.statistics || layer.matrix().is_depthwise() ||
      inputs.back() <= kUnevenInputs * median || source == clues.specimen.site_of.end() ||
      !clues.site(source->second).linear) {
    return std::nullopt;
  }
  return Suspect{source->second,
                 std::format("The weights of '{}' reach {:.3g} on one of its channels, and {:.3g} "
                             "on the median one. They share their scales.",
                             clues.site(at).name, inputs.back(), median),
                 {at}};
}

}  // namespace

Suspicion suspect_uneven_weights(const Clues& clues) {
  // A trial tells whether less than 4 bits matter.
  const float uneven = clues.statistics ? 4 : 16;
  constexpr float kUnevenTaps = 16;
  Suspicion suspicion{
      .cures = {{{Treatment::per_channel}}, {{Treatment::equalization, Treatment::biases}}}};
  bool has_uneven_taps = false;
  for (size_t at = 0; at < clues.specimen.sites.size(); ++at) {
    const std::optional<LinearLayer>& layer = clues.site(at).linear;
    if (!layer || layer->weight(clues.graph()).size() == 0) continue;
    const Encoding& encoding = *clues.specimen.encoding(layer->weight_name(clues.graph()));
    const auto [channels, inputs, taps] = Sizes(*layer, clues.graph());
    const float median = channels[channels.size() / 2];
    if (std::optional<Suspect> before = read_unevenly(at, inputs, clues)) {
      const auto known = std::ranges::find(suspicion.suspects, before->site, &Suspect::site);
      known == suspicion.suspects.end() ? suspicion.suspects.push_back(std::move(*before))
                                        : known->companions.push_back(at);
    } else if (encoding.per_tensor() && channels.back() > uneven * median) {
      const auto starved = std::ranges::count_if(
          channels, [&](float size) { return size < 2 * encoding.scales[0]; });
      suspicion.suspects.push_back(
          {at,
           std::format(
               "Its weights have one scale, and the widest channel reaches {:.3g} where the median "
               "reaches {:.3g}. {} of {} channels are left under 4 codes.",
               channels.back(), median, starved, channels.size())});
    } else if (const float usual = taps[(taps.size() - 1) / 2]; taps.back() > kUnevenTaps * usual) {
      has_uneven_taps = true;
      suspicion.suspects.push_back(
          {at, std::format("One tap of its kernels reaches {:.3g} and the others {:.3g}, as when "
                           "branches are merged. They share their scales.",
                           taps.back(), usual)});
    }
  }
  if (has_uneven_taps)
    suspicion.cures.insert(suspicion.cures.end(),
                           {{{Treatment::rounding}}, {{Treatment::to_float}}});
  return suspicion;
}

}  // namespace quantscope
