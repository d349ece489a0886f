#pragma once

#include "core/dumps/match/pairing.h"

// A file that fits its step only loosely may be right all the same, and what was assumed before it
// wrong: how the device rounds weights, or what an operand's codes stand for.

namespace quantscope::dumps {

/// Whether a change is no more than the errors of fitted scales add up to, and so shows no fault.
bool is_correction(const Encoding& from, const Encoding& to);

/// Each scale is fitted to values that follow from those before it, so their errors would add up.
/// A bias or a curve tells the operands' true gain: this sets it, and fits the file anew. Returns
/// whether anything changed.
bool correct_drift(Pairing& pairing, size_t step, Match& match);

/// Changes the pairing's weight rounding, or the encoding of one of the step's operands, if the
/// file then fits much better. Returns whether it did.
bool reconsider(Pairing& pairing, size_t step, const Match& match);

}  // namespace quantscope::dumps
