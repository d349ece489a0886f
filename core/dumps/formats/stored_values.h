#pragma once

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

/// The little-endian values from `offset` on. Throws InputError if the file ends before they do.
Tensor read_values(const DumpFile& file, uint64_t offset, ElementType type, Shape shape);

/// Gives a tensor of one axis the shape that its name or a side file tells. Throws InputError if
/// it has another number of elements.
void set_shape(DumpTensor& tensor, const Shape& shape);

}  // namespace quantscope::dumps
