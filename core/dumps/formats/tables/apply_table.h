#pragma once

#include <string>

#include "core/dumps/formats/tables/tensor_table.h"

namespace quantscope::dumps {

/// Adds the scales that the dump lacks, and gives its headerless tensors their types, shapes and
/// order. One that proves too short is skipped. A note says what came from `path`.
void apply_table(const TensorTable& table, const std::string& path, Dump& dump);

}  // namespace quantscope::dumps
