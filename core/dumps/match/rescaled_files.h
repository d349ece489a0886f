#pragma once

#include <optional>
#include <vector>

#include "core/dumps/match/pairing.h"

// Equalization and SmoothQuant multiply a tensor's channels by gains, and divide the next layer's
// weights by them. Against the float model, that looks like wrong per-channel scales. The next
// layer's file shows which it is: it follows from the values with the gains divided out, or from
// the values as they are.

namespace quantscope::dumps {

/// The pair with gains, if they explain why its file fits `values` only loosely.
std::optional<StepPair> with_gains(Pairing& pairing, size_t step, const StepPair& pair,
                                   const Tensor& values);

/// Whether a file from which the step is computed has gains.
bool follows_gains(const Pairing& pairing, size_t step);

/// The steps whose gains the layers after them do not undo, in order.
std::vector<size_t> unconfirmed_gains(Pairing& pairing);

}  // namespace quantscope::dumps
