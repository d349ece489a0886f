#pragma once

#include <vector>

#include "core/dumps/match/dump_alignment.h"
#include "core/dumps/match/pairing.h"

// A fitted scale is only as right as the values that it was fitted to. A layer without a bias
// passes on an error in its operand's scale, and the first layer that is sensitive to it would be
// blamed. So each scale is rated by whether a later layer confirms it.

namespace quantscope::dumps {

/// By step. `has_data` says that the inputs' scales were fitted to known values.
std::vector<ScaleEvidence> weigh_scales(Pairing& pairing, bool has_data);

/// Corrects an input's fitted scale from later layers, if the first layer does not depend on it.
/// Returns whether it did; the files must then be paired again.
bool correct_input_scales(Pairing& pairing);

}  // namespace quantscope::dumps
