// x86 without VNNI adds two products of uint8 and int8 in 16 bits, where 2 · 255 · 127 does not
// fit. On other chips, a long sum may outgrow its accumulator.

#include <format>

#include "core/diagnose/causes.h"
#include "core/targets/headroom.h"

namespace quantscope::diagnose {

Hypothesis suspect_accumulator_saturation(const CauseContext& context) {
  using enum quantize::EditKind;
  // Run as the standard defines it, a model shows nothing of this.
  const bool may_show = context.analysis ? context.loss_at("target") || context.loss_at("device")
                                         : context.target || context.fusion;
  if (context.has_reference && !may_show) return {};
  targets::Target x86;
  x86.arithmetic.saturates_pairs = true;
  const targets::Target& target = context.target ? *context.target : x86;

  Hypothesis hypothesis{.fixes = {{{seven_bits}},
                                  {{seven_bits}, true},
                                  {{settling}, true},
                                  {{per_channel, safe_pairs}, true}},
                        .shows_in_impact = false};
  const EncodedModel& model = context.models.given;
  for (const Layer& fused : targets::find_chip_layers(model)) {
    const auto layer = context.models.layer_of.find(fused.tensor);
    if (!targets::multiplies_codes(fused, model.encodings) ||
        layer == context.models.layer_of.end())
      continue;
    // Without a run to show it, only where the runtime is sure to use that instruction.
    if (!context.analysis && !context.target && fused.is_quantized &&
        context.models.encoding(fused.operands()[0])->type != ElementType::uint8)
      continue;
    const targets::Headroom headroom = targets::headroom_of(fused, model, target);
    if (headroom.pairs.empty()) continue;
    if (const double pairs = std::ranges::max(headroom.pairs); pairs > 1) {
      hypothesis.suspects.push_back(
          {layer->second,
           std::format(
               "On x86 without VNNI, two of its uint8 × int8 products are added in 16 bits. "
               "They can reach {:.2f} times what those hold.",
               pairs)});
    } else if (const double sum = std::ranges::max(headroom.accumulator); sum > 1) {
      hypothesis.suspects.push_back(
          {layer->second,
           std::format("Its sums can reach {:.2f} times what the accumulator's {} bits hold.", sum,
                       headroom.accumulator_bits)});
    }
  }
  context.sort_by_isolated_error(hypothesis.suspects);
  return hypothesis;
}

}  // namespace quantscope::diagnose
