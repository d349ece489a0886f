#pragma once

#include <cstddef>
#include <span>

#include "core/tensor/tensor.h"

namespace quantscope::dumps {

/// What the bytes of a headerless file look like: float32, float16, int8 or uint8.
ElementType guess_type(std::span<const std::byte> bytes);

/// The same bytes as one axis of `type`. Bytes past the last whole element are left out.
Tensor reinterpreted(const Tensor& bytes, ElementType type);

}  // namespace quantscope::dumps
