// A quantizer may leave out a Relu or a Clip whose bounds its codes keep anyway. Here they do not.

#include <format>

#include "core/diagnose/causes.h"
#include "core/encodings/constants.h"

namespace quantscope {

Suspicion suspect_dropped_activation(const Clues& clues) {
  Suspicion suspicion{
      .cures = {{{Treatment::activation}}, {{Treatment::activation, Treatment::ranges}}}};
  for (size_t at = 0; at < clues.specimen.sites.size(); ++at) {
    const std::optional<size_t> position = clues.site(at).dropped_activation;
    if (!position) continue;
    const Node& clamp = clues.graph().nodes[*position];
    const Encoding* encoding = clues.specimen.encoding(clamp.outputs[0]);
    suspicion.suspects.push_back(
        {at,
         std::format(
             "The reference has a {} here that keeps the values from {}. The candidate lacks it{}.",
             clamp.op_type, range_text(clamp_bounds(clamp, clues.index).value_or(Range())),
             encoding ? ", and its codes cover " + range_text(reach_of(*encoding)) : "")});
  }
  return suspicion;
}

}  // namespace quantscope
