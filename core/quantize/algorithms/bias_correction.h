#pragma once

#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// Rounding a layer's weights shifts each output channel by (rounded − exact) · mean input. Takes
/// that out of the bias of every layer whose weights are encoded, and returns how many they are.
size_t correct_biases(const QuantizedLayers& layers, const Rescaled& source,
                      const calibrate::Statistics& statistics, EncodedModel& draft);

}  // namespace quantscope::quantize
