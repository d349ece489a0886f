#pragma once

#include <optional>
#include <vector>

#include "core/dumps/dump.h"
#include "core/dumps/match/value_grid.h"
#include "core/tensor/device_layout.h"

namespace quantscope::dumps {

/// A way to take a dumped tensor as one of the model's.
struct Reading {
  ElementType type = ElementType::undefined;  ///< of the file's elements
  DeviceLayout layout;
  /// If the file holds codes, be it as floats.
  std::optional<Encoding> encoding;
};

bool is_padded(const DeviceLayout& layout);

/// The types and layouts under which a dumped tensor has the size of `shape`, the likeliest first.
/// None has an encoding. If a `layout` is named, all have that one.
std::vector<Reading> possible_readings(const DumpTensor& dumped, const Shape& shape,
                                       std::string_view layout = {});

/// The same type, layout and encoding for a tensor of another shape, if its size allows them.
std::optional<Reading> reading_for(const Reading& reading, const DumpTensor& dumped,
                                   const Shape& shape);

/// What `dumped.read()` gave, as a vector of the reading's type. Throws InputError if it is not
/// of the size that was listed.
Tensor as_elements(const DumpTensor& dumped, const Tensor& read, const Reading& reading);

/// A dumped tensor in the model's order.
struct DeviceTensor {
  Tensor stored;  ///< codes if the reading has an encoding
  Tensor values;  ///< float32, unless they are the model's own integers
};

/// Throws InputError.
DeviceTensor read_as(const DumpTensor& dumped, const Reading& reading);

}  // namespace quantscope::dumps
