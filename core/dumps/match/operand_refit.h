#pragma once

#include "core/dumps/match/pairing.h"

// A file that fits its step only loosely may still be correct, if an earlier assumption is wrong:
// how the device rounds weights, or the encoding of an operand.

namespace quantscope::dumps {

/// Whether a change is no more than the errors of fitted scales add up to, and so shows no fault.
bool is_correction(const Encoding& from, const Encoding& to);

/// Each scale is fitted to values that are computed with the earlier ones, so their errors would
/// add up. A layer with a bias or a nonlinearity shows its operands' true scale: this sets it, and
/// fits the file again. Returns whether anything changed.
bool correct_drift(Pairing& pairing, size_t step, Match& match);

/// Changes the pairing's weight rounding, or the encoding of one of the step's operands, if the
/// file then fits much better. Returns whether it did.
bool refit_operands(Pairing& pairing, size_t step, const Match& match);

}  // namespace quantscope::dumps
