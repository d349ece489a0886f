#pragma once

#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// Rounding a layer's weights shifts each output channel by (rounded − exact) · mean input. Takes
/// that out of the layer's bias. Its weights must have an encoding. Returns false if it can take no
/// bias, or if the means of its input are not known.
bool correct_bias(const LinearLayer& layer, const Rescaled& source,
                  const calibrate::Statistics& statistics, Names& names, EncodedModel& draft);

}  // namespace quantscope::quantize
