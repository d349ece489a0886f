#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/tensor.h"

namespace quantscope::inline tensor {

/// Where a device keeps each element of a tensor: in another order of axes, in blocks, or padded.
struct DeviceLayout {
  /// Index i lies (i / block)·outer + (i % block)·inner elements in.
  struct Axis {
    int64_t block = 1;
    int64_t outer = 0;
    int64_t inner = 0;
  };

  std::string name;
  Shape shape;  ///< the model's
  Shape stored_shape;
  std::vector<Axis> axes;

  /// Of the element at this place in the model's order.
  size_t offset_of(size_t index) const;
  /// In the model's shape. `stored` has the size of `stored_shape`, and a type of 8 bits or more.
  Tensor restore(const Tensor& stored) const;
  /// The reverse, with zeros as padding.
  Tensor store(const Tensor& tensor) const;
};

/// Nothing for an unknown name, or one that does not suit the shape's rank.
///
/// | Name | Order |
/// |---|---|
/// | ND, NCHW | the model's |
/// | NHWC, NHWC:16 | axis 1 moved to the end, and there padded to a multiple of 16 |
/// | channels-first | the last axis moved to axis 1 |
/// | NC1HWC0:16, NDC1HWC0:16 | channels in blocks of 16, which is the default |
/// | FRACTAL_NZ:16, FRACTAL_Z:16 | matrices and weights in tiles of 16 rows and this many columns |
std::optional<DeviceLayout> device_layout(std::string_view name, const Shape& shape);

/// The layouts of activations under which `shape` fills exactly so many elements, plainest first.
std::vector<DeviceLayout> layouts_filling(const Shape& shape, uint64_t elements);

}  // namespace quantscope::inline tensor
