#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor/tensor.h"

namespace quantscope::inline encodings {

/// How numbers are stored: value = (code − zero point) · scale. It has no scales if its type is a
/// float format, or if it is dynamic.
struct Encoding {
  ElementType type = ElementType::uint8;
  /// One for the tensor, one for each index along `axis`, or with a `block_size` one for each
  /// block along `axis` and each index along the other axes.
  std::vector<float> scales;
  std::vector<float> zero_points;  ///< as many
  int64_t axis = 1;
  int64_t block_size = 0;

  /// Whether its scale is found as the model runs.
  bool is_dynamic() const { return scales.empty() && is_integer(type); }
  bool per_tensor() const { return scales.size() == 1; }
  /// Whether it has the right number of scales for a tensor of this shape.
  bool fits(std::span<const int64_t> shape) const;

  bool operator==(const Encoding&) const = default;
};

// The encoding must fit the tensor.

/// As float32.
Tensor dequantize(const Tensor& codes, const Encoding& encoding);
/// The nearest codes, as QuantizeLinear finds them.
Tensor nearest_codes(const Tensor& values, const Encoding& encoding);
/// The numbers that those codes stand for.
Tensor rounded_to_codes(const Tensor& values, const Encoding& encoding);
/// The codes before rounding and saturation, as float32.
Tensor to_code_units(const Tensor& values, const Encoding& encoding);

}  // namespace quantscope::inline encodings
