#pragma once

#include <string>
#include <vector>

#include "core/samples/data_file.h"
#include "core/samples/inputs.h"
#include "core/samples/remarks.h"

namespace quantscope::inline samples {

/// The files that a list names, a sample to a line and by paths relative to the list. A header of
/// input names or cells of the form INPUT:=PATH say whose they are; failing that, several columns
/// go to `open_inputs` in order. Never empty.
std::vector<DataFile> files_in_list(const Files& files, const std::string& list, Inputs inputs,
                                    std::span<const InputSpec* const> open_inputs,
                                    Remarks& remarks);

}  // namespace quantscope::inline samples
