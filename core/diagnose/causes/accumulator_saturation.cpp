// x86 without VNNI adds two products of uint8 and int8 in 16 bits, where 2 · 255 · 127 does not
// fit. On other chips, a long sum may outgrow its accumulator.

#include <format>

#include "core/diagnose/causes.h"
#include "core/targets/headroom.h"

namespace quantscope {

Suspicion suspect_accumulator_saturation(const Clues& clues) {
  // Run as the standard defines it, a model shows nothing of this.
  const bool may_show = clues.analysis ? clues.loss_at("target") || clues.loss_at("device")
                                       : clues.target || clues.fusion;
  if (clues.has_reference && !may_show) return {};
  Target x86;
  x86.arithmetic.saturates_pairs = true;
  const Target& target = clues.target ? *clues.target : x86;

  Suspicion suspicion{.cures = {{{Treatment::seven_bits}},
                                {{Treatment::seven_bits}, true},
                                {{Treatment::settling}, true}},
                      .shows_in_impact = false};
  const EncodedModel& model = clues.specimen.given;
  for (const ChipLayer& layer : find_chip_layers(model)) {
    const auto site = clues.specimen.site_of.find(layer.output);
    if (!layer.is_quantized || !layer.linear || site == clues.specimen.site_of.end()) continue;
    // Without a run to show it, only where the runtime is sure to use that instruction.
    if (!clues.analysis && !clues.target &&
        clues.specimen.encoding(layer.operands[0])->type != ElementType::uint8)
      continue;
    const Headroom headroom = headroom_of(layer, model, target);
    if (headroom.pairs.empty()) continue;
    if (const double pairs = std::ranges::max(headroom.pairs); pairs > 1) {
      suspicion.suspects.push_back(
          {site->second,
           std::format(
               "On x86 without VNNI, two of its uint8 × int8 products are added in 16 bits. "
               "They can reach {:.2f} times what those hold.",
               pairs)});
    } else if (const double sum = std::ranges::max(headroom.accumulator); sum > 1) {
      suspicion.suspects.push_back(
          {site->second,
           std::format("Its sums can reach {:.2f} times what the accumulator's {} bits hold.", sum,
                       headroom.accumulator_bits)});
    }
  }
  clues.sort_by_isolated_error(suspicion.suspects);
  return suspicion;
}

}  // namespace quantscope
