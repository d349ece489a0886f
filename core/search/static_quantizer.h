#pragma once

#include "core/quantize/quantizer.h"
#include "core/search/evaluator.h"

namespace quantscope::search {

/// For a simplified float32 model with static types. The evaluator has the
/// selection's samples. It is null if there is no data, and then no step can be undone.
EncodedModel quantize_statically(Model model, calibrate::Calibration calibration,
                                 const quantize::QuantizeContext& context,
                                 const Evaluator* evaluator);

}  // namespace quantscope::search
