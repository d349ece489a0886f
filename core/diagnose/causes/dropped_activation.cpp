// A quantizer may leave out a Relu or a Clip whose bounds its codes keep anyway. Here they do not.

#include <format>

#include "core/diagnose/causes.h"
#include "core/graph/constants.h"

namespace quantscope::diagnose {

Hypothesis suspect_dropped_activation(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{activation}}, {{activation, ranges}}}};
  for (size_t at = 0; at < context.models.layers.size(); ++at) {
    const std::optional<size_t> position = context.layer(at).dropped_activation;
    if (!position) continue;
    const Node& clamp = context.graph().nodes[*position];
    const Encoding* encoding = context.models.encoding(clamp.outputs[0]);
    hypothesis.suspects.push_back(
        {at,
         std::format(
             "The reference has a {} here that keeps the values from {}. The candidate lacks it{}.",
             clamp.op_type, range_text(clamp_bounds(clamp, context.index).value_or(Range())),
             encoding ? ", and its codes cover " + range_text(reach_of(*encoding)) : "")});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
