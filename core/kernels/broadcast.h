#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/tensor/tensor.h"

namespace quantscope::kernels {

/// How the elements of two shapes meet under ONNX's broadcasting.
class Broadcast {
 public:
  /// Nothing if the shapes do not fit together.
  static std::optional<Broadcast> of(Shape a, Shape b);

  const Shape& shape() const { return shape_; }
  /// The result is lines of this many elements, along which each operand steps by 1 or stays.
  size_t line_length() const { return line_length_; }
  size_t step(size_t operand) const { return line_steps_[operand]; }
  /// Where an operand is at one element of the result.
  size_t offset(size_t operand, size_t element) const;

 private:
  Shape shape_;
  std::array<std::vector<size_t>, 2> strides_;
  size_t line_length_ = 1;
  std::array<size_t, 2> line_steps_ = {1, 1};
};

}  // namespace quantscope::kernels
