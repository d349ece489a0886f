#pragma once

#include <vector>

#include "native/platform/output_folder.h"

namespace quantscope::native {

/// Writes what `side_files_for` gave. The float model of an earlier side file of that name is
/// removed if this one comes with none, as it would not fit. Throws InputError.
void write_side_files(const OutputFolder& folder, const std::vector<NamedBytes>& files,
                      const DiskFiles& inputs);

}  // namespace quantscope::native
