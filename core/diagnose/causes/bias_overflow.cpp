// A bias is held at the scale of input times weights. With tiny weights, 32 bits do not reach it.

#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope::diagnose {

Hypothesis suspect_bias_overflow(const CauseContext& context) {
  // Quantizers that clip in float32 stop up to 128 short of the limit.
  constexpr float kLimit = 0x1p31F - 256;
  Hypothesis hypothesis{.fixes = {{{quantize::EditKind::weights}}}};
  for (size_t at = 0; at < context.models.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = context.layer(at).linear;
    const Encoding* encoding =
        linear ? context.models.encoding(linear->bias_name(context.graph())) : nullptr;
    if (!encoding || encoding->type != ElementType::int32) continue;
    const Tensor codes =
        to_code_units(*context.graph().constant(linear->bias_name(context.graph())), *encoding);
    size_t overflowing = 0;
    float largest = 0;
    for (const float code : codes.values<float>()) {
      overflowing += std::abs(code) >= kLimit ? 1 : 0;
      largest = std::max(largest, std::abs(code));
    }
    if (overflowing == 0) continue;
    hypothesis.suspects.push_back(
        {at, std::format(
                 "At the scale of its input times its weights, the bias of {} of {} {}.",
                 overflowing, counted(codes.size(), "channel"),
                 context.has_reference
                     ? std::format("needs up to {:.3g} times what int32 holds", largest / kLimit)
                     : "is at the limit of int32")});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
