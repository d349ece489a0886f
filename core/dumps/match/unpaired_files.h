#pragma once

#include <vector>

#include "core/dumps/match/dump_alignment.h"
#include "core/dumps/match/dump_walk.h"

namespace quantscope::dumps {

/// Fills the alignment's `unpaired` and `unchecked`.
void list_unpaired(const Pairing& pairing, const DumpWalk& walk,
                   const std::vector<Expected>& reference_run, DumpAlignment& alignment);

}  // namespace quantscope::dumps
