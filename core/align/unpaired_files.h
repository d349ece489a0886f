#pragma once

#include <vector>

#include "core/align/dump_alignment.h"
#include "core/align/dump_walk.h"

namespace quantscope {

/// Fills the alignment's `unpaired` and `unchecked`.
void list_unpaired(const Pairing& pairing, const DumpWalk& walk,
                   const std::vector<Expected>& survey, DumpAlignment& alignment);

}  // namespace quantscope
