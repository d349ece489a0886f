#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/stats/figures.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline encodings {

/// The codes at each end of a type that are never used, as when 6 bits are held in 8.
struct SpareCodes {
  int below = 0;
  int above = 0;

  bool operator==(const SpareCodes&) const = default;
};

/// The lowest and the highest code.
Range code_range(ElementType type, SpareCodes spare);
/// The code that stands for 0 in a symmetric encoding.
double middle_of(Range codes);

/// Of a weight that its operator reads packed, in place of a DequantizeLinear's result.
struct Packing {
  /// MatMulNBits rounds its input to float16 at 2, to bfloat16 at 3, and to int8 at 4.
  int64_t accuracy_level = 0;
  /// If the rows of a block are scattered (`g_idx`), each row's block.
  std::vector<int32_t> groups;
  /// The operator's size of block, if the encoding has to describe each block as smaller ones.
  int64_t group_size = 0;
  bool in_bytes = false;  ///< a table's codes are stored as uint8, whatever their width

  bool rounds_input_to_int8() const { return accuracy_level == 4; }
  bool operator==(const Packing&) const = default;
};

/// How numbers are stored: value = (code − zero point) · scale. It has no scales if its type is
/// float16, or if it is dynamic.
struct Encoding {
  ElementType type = ElementType::uint8;
  /// One for the tensor, one for each index along `axis`, or with a `block_size` one for each
  /// block along `axis` and each index along the other axes.
  std::vector<float> scales;
  std::vector<float> zero_points;  ///< as many
  int64_t axis = 1;
  int64_t block_size = 0;
  Shape block_counts;  ///< the shape of the scales, where the tensor's own is not at hand
  SpareCodes spare;
  /// If the codes are not evenly spaced, as in NF4: what each stands for at scale 1, ascending.
  std::vector<float> levels;
  std::optional<Packing> packing;

  Range codes() const { return code_range(type, spare); }
  /// Whether each step between its codes is one scale.
  bool is_uniform() const { return is_integer(type) && levels.empty(); }
  bool rounds_input_to_int8() const { return packing && packing->rounds_input_to_int8(); }

  /// Whether its scale is found as the model runs.
  bool is_dynamic() const { return scales.empty() && is_integer(type); }
  bool per_tensor() const { return scales.size() == 1; }
  /// Whether it has the right number of scales for a tensor of this shape.
  bool fits(std::span<const int64_t> shape) const;
  /// Of its scales, as ONNX wants them for a tensor of this shape.
  Shape scale_shape(std::span<const int64_t> shape) const;

  bool operator==(const Encoding&) const = default;
};

/// Whether 0 lies in the middle of its codes.
bool is_centred(const Encoding& encoding);

// The encoding must fit the tensor.

/// As float32.
Tensor dequantize(const Tensor& codes, const Encoding& encoding);
/// The nearest codes, as QuantizeLinear finds them.
Tensor nearest_codes(const Tensor& values, const Encoding& encoding);
/// The numbers that those codes stand for.
Tensor rounded_to_codes(const Tensor& values, const Encoding& encoding);
/// The codes before rounding and saturation, as float32.
Tensor to_code_units(const Tensor& values, const Encoding& encoding);
/// The scale, or the zero point, of each element.
Tensor scales_by_element(const Shape& shape, const Encoding& encoding);
Tensor zero_points_by_element(const Shape& shape, const Encoding& encoding);
/// For the tensor of this shape, once `transpose` has put its axes in that order.
Encoding transposed(Encoding encoding, const Shape& shape, std::span<const int64_t> order);

}  // namespace quantscope::inline encodings
