// With accuracy_level 4, a MatMulNBits rounds its input to int8, with a scale for each block. One
// large channel then leaves few codes to the others in its block.

#include <format>

#include "core/diagnose/causes.h"

namespace quantscope::diagnose {

Hypothesis suspect_int8_inputs(const CauseContext& context) {
  Hypothesis hypothesis{.fixes = {{{quantize::EditKind::float_inputs}}}};
  for (const size_t at : context.by_impact()) {
    const std::optional<LinearLayer>& linear = context.layer(at).linear;
    const Encoding* weight =
        linear ? context.models.encoding(linear->weight_name(context.graph())) : nullptr;
    if (!weight || !weight->rounds_input_to_int8()) continue;
    hypothesis.suspects.push_back(
        {at,
         std::format("Its accuracy_level is 4, so its input is rounded to int8 in blocks of {}. "
                     "Quantizing it alone leaves the outputs {}.",
                     weight->block_size, context.impact_text(at))});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
