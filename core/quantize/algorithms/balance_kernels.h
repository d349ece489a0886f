#pragma once

#include "core/encodings/encodings.h"
#include "core/quantize/placement.h"
#include "core/quantize/settings.h"

namespace quantscope::quantize {

/// Neighbouring inputs are alike, so what hurts most is the sum of a kernel's rounding errors.
/// Rounds the few weights nearest to a tie the other way, until each such sum is within half a
/// step, and then the sum over each output channel too. It needs no data. Returns how many
/// convolutions it balanced.
size_t balance_kernels(const QuantizedLayers& layers, const Grid& grid, EncodedModel& draft);

}  // namespace quantscope::quantize
