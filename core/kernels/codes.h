// Tensors of 8-bit or 16-bit codes, and the whole numbers that kernels compute with. Those are held
// in floats and doubles, which are exact up to 2^24 and 2^53 and which every processor is fast at.

#pragma once

#include <cstdint>
#include <span>

#include "core/tensor/tensor.h"

namespace quantscope::kernels {

/// Calls `visit` with the codes as a span of their own type.
template <typename Visit>
void with_codes(const Tensor& codes, Visit visit) {
  switch (codes.type()) {
    case ElementType::uint8: return visit(codes.values<uint8_t>());
    case ElementType::int8: return visit(codes.values<int8_t>());
    case ElementType::uint16: return visit(codes.values<uint16_t>());
    case ElementType::int16: return visit(codes.values<int16_t>());
    default:
      throw RuntimeError("a layer is fed " + std::string(name_of(codes.type())) + " for codes");
  }
}

/// Fills `to` with every `step`th code from `first` on, less the zero point.
template <typename Code, typename Number>
void center(const Code* first, size_t step, int32_t zero_point, std::span<Number> to) {
  // Apart, so that the common case is vectorized.
  if (step == 1) {
    for (size_t i = 0; i < to.size(); ++i) to[i] = static_cast<Number>(first[i] - zero_point);
  } else {
    for (size_t i = 0; i < to.size(); ++i)
      to[i] = static_cast<Number>(first[i * step] - zero_point);
  }
}

template <typename Number>
void center(const Tensor& codes, size_t offset, size_t step, int32_t zero_point,
            std::span<Number> to) {
  with_codes(codes, [&](auto all) { center(all.data() + offset, step, zero_point, to); });
}

}  // namespace quantscope::kernels
