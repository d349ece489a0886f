// The edits of weights that have a scale for each block. They keep their blocks and their operator.

#pragma once

#include "core/quantize/plan.h"

namespace quantscope::quantize {

/// Carries out `weights`, `eight_bits` and `small_blocks` on one layer, from the constants of
/// `exact`. Returns whether the plan has any of them, and the layer such a weight.
bool encode_blocks(const QuantPlan& plan, size_t layer, const EditablePair& models,
                   const Graph& exact, EncodedModel& draft);

/// Keeps a MatMulNBits from rounding its input to int8.
void keep_inputs_in_float(const PairedLayer& layer, Encodings& encodings);

}  // namespace quantscope::quantize
