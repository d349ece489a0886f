// No layer's channels differ enough to stand out, but one scale for each weight tensor costs a
// little in every layer. A scale for each channel is free, so it is tried before any layer gets
// more bits.

#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope::diagnose {

Hypothesis suspect_per_tensor_weights(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{per_channel}, true}, {{per_channel, biases}, true}}};
  for (const size_t at : context.by_impact()) {
    const std::optional<LinearLayer>& linear = context.layer(at).linear;
    if (linear && linear->matrix().outputs() > 1 &&
        context.models.encoding(linear->weight_name(context.graph()))->per_tensor())
      hypothesis.suspects.push_back({at});
  }
  hypothesis.global_evidence = std::format(
      "In {}, all channels of the weights share one scale, so the smaller ones use few codes.",
      counted(hypothesis.suspects.size(), "layer"));
  return hypothesis;
}

}  // namespace quantscope::diagnose
