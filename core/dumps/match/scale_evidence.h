#pragma once

#include <vector>

#include "core/dumps/match/dump_alignment.h"
#include "core/dumps/match/pairing.h"

// A fitted scale is only as right as the values that it was fitted to. A layer without a bias
// passes an error in its operand's scale on, and the first layer that is sensitive to it would get
// the blame.

namespace quantscope::dumps {

/// By step. `has_data` says that the inputs' scales were fitted to known values.
std::vector<ScaleEvidence> weigh_scales(Pairing& pairing, bool has_data);

/// Gives a fitted input the scale that the layers after the first ask for, if the first cannot tell
/// it. Returns whether it did, and the files are then to be paired again.
bool correct_input_scales(Pairing& pairing);

}  // namespace quantscope::dumps
