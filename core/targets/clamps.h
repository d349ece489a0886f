// A quantizer's limits can stand in for a Relu or a Clip, and the other way round.

#pragma once

#include "core/encodings/encodings.h"
#include "core/stats/figures.h"

namespace quantscope::targets {

/// The tensors that have no negative values, whatever the inputs.
NameSet never_negative(const Graph& graph);

/// Quantizers drop a Relu whose result has codes from 0 up, and a ReLU6 if those end at 6. Puts
/// them back, so that the model holds whatever becomes of its encodings. It computes the same.
void restore_clamps(EncodedModel& model);

/// Makes each tensor the result of a Relu or a Clip with these bounds, in place of one that it is
/// the result of now. The tensor keeps its name.
void clamp_tensors(Model& model, const ByName<Range>& bounds);

}  // namespace quantscope::targets
