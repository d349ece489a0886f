#pragma once

#include "core/dumps/match/dump_walk.h"

// A tensor that a faulty layer destroyed is like no step's values. It is the one that the user is
// looking for, so its file is found by its place among those that were paired.

namespace quantscope::dumps {

/// Finds the files from which later files follow, and has the walk pair those too. Then pairs what
/// is left if there is just one way to.
void pair_by_place(Pairing& pairing, DumpWalk& walk, const std::vector<Expected>& survey);

/// Those without a file, though the dump has files for others of their kind.
std::vector<size_t> steps_lacking_files(const Pairing& pairing);

}  // namespace quantscope::dumps
