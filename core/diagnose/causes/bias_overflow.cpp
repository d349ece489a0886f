// A bias is held at the scale of input times weights. With tiny weights, 32 bits do not reach it.

#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope {

Suspicion suspect_bias_overflow(const Clues& clues) {
  // Quantizers that clip in float32 stop up to 128 short of the limit.
  constexpr float kLimit = 0x1p31F - 256;
  Suspicion suspicion{.cures = {{{Treatment::weights}}}};
  for (size_t at = 0; at < clues.specimen.sites.size(); ++at) {
    const std::optional<LinearLayer>& layer = clues.site(at).linear;
    const Encoding* encoding =
        layer ? clues.specimen.encoding(layer->bias_name(clues.graph())) : nullptr;
    if (!encoding || encoding->type != ElementType::int32) continue;
    const Tensor codes =
        to_code_units(*clues.graph().constant(layer->bias_name(clues.graph())), *encoding);
    size_t overflowing = 0;
    float largest = 0;
    for (const float code : codes.values<float>()) {
      overflowing += std::abs(code) >= kLimit ? 1 : 0;
      largest = std::max(largest, std::abs(code));
    }
    if (overflowing == 0) continue;
    suspicion.suspects.push_back(
        {at, std::format(
                 "At the scale of its input times its weights, the bias of {} of {} {}.",
                 overflowing, counted(codes.size(), "channel"),
                 clues.has_reference
                     ? std::format("needs up to {:.3g} times what int32 holds", largest / kLimit)
                     : "is at the limit of int32")});
  }
  return suspicion;
}

}  // namespace quantscope
