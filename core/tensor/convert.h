#pragma once

#include <vector>

#include "core/tensor/tensor.h"

namespace quantscope::inline tensor {

/// The tensor in another numeric type; itself, without a copy, if it has that type already.
/// Floats round to nearest even and overflow to infinity. Integers round likewise and saturate,
/// and NaN becomes 0.
Tensor convert(const Tensor& tensor, ElementType type);

template <typename T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor converted = convert(tensor, kElementTypeOf<T>);
  return {converted.values<T>().begin(), converted.values<T>().end()};
}

}  // namespace quantscope::inline tensor
