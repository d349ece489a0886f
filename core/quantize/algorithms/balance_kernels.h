#pragma once

#include "core/encodings/encodings.h"
#include "core/encodings/grid.h"
#include "core/graph/linear_layer.h"

namespace quantscope::quantize {

/// Neighbouring inputs are alike, so what hurts most is the sum of a kernel's rounding errors.
/// Rounds the few weights nearest to a tie the other way, until each such sum is within half a
/// step, and then the sum over each output channel too. It needs no data. The layer's weights must
/// have an encoding without blocks. Returns whether the layer is one that has such kernels.
bool balance_kernels(const LinearLayer& layer, const Grid& grid, EncodedModel& draft);

}  // namespace quantscope::quantize
