#pragma once

#include <vector>

#include "core/dumps/dump.h"

namespace quantscope::dumps {

/// Adds the tensors to the dump, as one sample unless sibling folders hold the same files. Then
/// each such folder is a sample, and keys become paths within it. A reference run that lies beside
/// another is left out.
void divide_into_samples(std::vector<DumpTensor> tensors, Dump& dump);

/// For a tensor that lies beside several samples.
SkippedFile outside_samples(const DumpTensor& tensor);

}  // namespace quantscope::dumps
