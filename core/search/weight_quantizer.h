#pragma once

#include "core/quantize/quantizer.h"
#include "core/search/evaluator.h"

namespace quantscope::search {

/// For a simplified float32 model with static types. The evaluator has the selection's samples. It
/// is null if there is no data, and then each weight gets its nearest code.
EncodedModel quantize_weights_only(Model model, const quantize::QuantizeContext& context,
                                   const Evaluator* evaluator);

}  // namespace quantscope::search
