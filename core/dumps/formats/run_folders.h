#pragma once

#include "core/dumps/formats/reader.h"

// A vendor's program that is started once for each sample leaves a whole dump in each of the
// folders sample_0, sample_1 and so on. Read together, they would pass for runs to choose from.

namespace quantscope::dumps {

/// 0 if the listing has any other folder at its top.
size_t count_run_folders(const DumpListing& listing);

/// Reads each of them by itself, and adds its samples to `dump`.
void read_run_folders(DumpListing& listing, Dump& dump, DumpReader read);

}  // namespace quantscope::dumps
