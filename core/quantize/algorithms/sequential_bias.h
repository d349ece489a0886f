#pragma once

#include "core/quantize/algorithms/tune_layer.h"

namespace quantscope::quantize {

/// Sets the layer's bias in the draft, so that its results from the draft's own inputs have the
/// source's means. That takes out the shift that earlier layers cause too. Its codes stay.
void correct_bias_in_sequence(const LinearLayer& layer, const GraphIndex& source,
                              const BothSides& inputs, const MatrixProducts& products,
                              EncodedModel& draft);

}  // namespace quantscope::quantize
