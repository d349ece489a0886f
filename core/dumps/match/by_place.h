#pragma once

#include "core/dumps/match/dump_walk.h"

// A tensor that a faulty layer destroyed resembles no step's values. It is the one that the user is
// looking for, so its file is found by its position among the paired ones.

namespace quantscope::dumps {

/// First pairs the files from which later files can be reproduced, and walks on from each. Then
/// pairs what is left, where only one file and one step remain of a size.
void pair_by_place(Pairing& pairing, DumpWalk& walk, const std::vector<Expected>& reference_run);

/// The steps without a file, though the dump has files for other steps of their kind.
std::vector<size_t> steps_lacking_files(const Pairing& pairing);

}  // namespace quantscope::dumps
