#include "core/encodings/encoding.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "core/graph/graph.h"
#include "core/stats/kernels.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline encodings {
namespace {

size_t blocks_in(size_t size, int64_t block_size) {
  return static_cast<size_t>((size + block_size - 1) / block_size);
}

/// Applies `f(element, scale, zero point)` to every element, in loops that the compiler vectorizes.
template <typename T, typename F>
Tensor transform(const Tensor& tensor, const Encoding& encoding, F f) {
  if (!encoding.fits(tensor.shape())) {
    throw std::logic_error("an encoding does not fit the shape " + describe(tensor.shape()));
  }
  Tensor result = Tensor::allocate(ElementType::float32, tensor.shape());
  const T* from = tensor.values<T>().data();
  float* to = result.writable<float>().data();
  const auto with_one_scale = [&](size_t offset, size_t count, size_t entry) {
    const float scale = encoding.scales[entry];
    const float zero_point = encoding.zero_points[entry];
    for (size_t i = offset; i < offset + count; ++i) to[i] = f(from[i], scale, zero_point);
  };
  const auto with_a_scale_each = [&](size_t offset, size_t count, size_t entry) {
    const float* scales = encoding.scales.data() + entry;
    const float* zero_points = encoding.zero_points.data() + entry;
    for (size_t i = 0; i < count; ++i) {
      to[offset + i] = f(from[offset + i], scales[i], zero_points[i]);
    }
  };

  const auto layout =
      ChannelLayout::around(tensor.shape(), resolve_axis(encoding.axis, tensor.rank()));
  if (encoding.per_tensor()) {
    with_one_scale(0, tensor.size(), 0);
  } else if (encoding.block_size > 0) {
    const size_t blocks = blocks_in(layout.channels, encoding.block_size);
    layout.for_each_run([&](size_t channel, size_t offset) {
      const size_t outer = offset / std::max<size_t>(layout.channels * layout.inner, 1);
      const size_t block = outer * blocks + channel / static_cast<size_t>(encoding.block_size);
      with_a_scale_each(offset, layout.inner, block * layout.inner);
    });
  } else if (layout.inner == 1) {
    for (size_t row = 0; row < layout.outer; ++row) {
      with_a_scale_each(row * layout.channels, layout.channels, 0);
    }
  } else {
    layout.for_each_run(
        [&](size_t channel, size_t offset) { with_one_scale(offset, layout.inner, channel); });
  }
  return result;
}

/// Reads the polyline through the points (from[i], to[i]) at each value. Beyond its ends, it goes
/// on straight.
Tensor interpolated(const Tensor& values, std::span<const float> from, std::span<const float> to) {
  std::vector<float> all = to_vector<float>(values);
  for (float& value : all) {
    const auto next =
        static_cast<size_t>(std::ranges::upper_bound(from.subspan(1, from.size() - 2), value) -
                            from.subspan(1).begin() + 1);
    value =
        std::lerp(to[next - 1], to[next], (value - from[next - 1]) / (from[next] - from[next - 1]));
  }
  return Tensor::of(values.shape(), all);
}

std::vector<float> codes_of_levels(const Encoding& encoding) {
  std::vector<float> codes(encoding.levels.size());
  std::iota(codes.begin(), codes.end(), 0.0F);
  return codes;
}

/// The fraction of a zero point, which a float one may have, shifts the grid.
bool has_whole_zero_points(const Encoding& encoding) {
  return std::ranges::all_of(encoding.zero_points,
                             [](float each) { return each == std::rint(each); });
}

}  // namespace

Range code_range(ElementType type, SpareCodes spare) {
  return {lowest_of(type) + spare.below, highest_of(type) - spare.above};
}

double middle_of(Range codes) { return std::floor((codes.min + codes.max + 1) / 2); }

bool is_centred(const Encoding& encoding) {
  const double middle = middle_of(encoding.codes());
  return std::ranges::all_of(encoding.zero_points, [&](float zero) { return zero == middle; });
}

Shape Encoding::scale_shape(std::span<const int64_t> shape) const {
  if (block_size <= 0) return per_tensor() ? Shape() : Shape{std::ssize(scales)};
  Shape counts(shape.begin(), shape.end());
  int64_t& size = counts[resolve_axis(axis, shape.size()).value()];
  size = static_cast<int64_t>(blocks_in(static_cast<size_t>(size), block_size));
  return counts;
}

bool Encoding::fits(std::span<const int64_t> shape) const {
  if (scales.size() != zero_points.size()) return false;
  if (per_tensor()) return true;
  const std::optional<size_t> along = resolve_axis(axis, shape.size());
  if (!along) return false;
  const auto layout = ChannelLayout::around(shape, along);
  if (block_size <= 0) return scales.size() == layout.channels;
  return scales.size() == layout.outer * blocks_in(layout.channels, block_size) * layout.inner;
}

Tensor dequantize(const Tensor& codes, const Encoding& encoding) {
  const bool is_signed = codes.type() == ElementType::int8;
  if (encoding.per_tensor() && (is_signed || codes.type() == ElementType::uint8)) {
    Tensor result = Tensor::allocate(ElementType::float32, codes.shape());
    decode_bytes(codes.values<uint8_t>(), is_signed, encoding.zero_points.at(0), encoding.scales[0],
                 result.writable<float>().data());
    return result;
  }
  const auto value = [](auto code, float scale, float zero_point) {
    return (static_cast<float>(code) - zero_point) * scale;
  };
  if (!encoding.levels.empty())
    return transform<float>(interpolated(codes, codes_of_levels(encoding), encoding.levels),
                            encoding, value);
  if (codes.type() == ElementType::uint8) return transform<uint8_t>(codes, encoding, value);
  if (codes.type() == ElementType::int8) return transform<int8_t>(codes, encoding, value);
  return transform<float>(convert(codes, ElementType::float32), encoding, value);
}

Tensor nearest_codes(const Tensor& values, const Encoding& encoding) {
  const auto lowest = static_cast<float>(encoding.codes().min);
  const auto highest = static_cast<float>(encoding.codes().max);
  if (!encoding.is_uniform() || !has_whole_zero_points(encoding)) {
    Tensor units = to_code_units(values, encoding);
    for (float& unit : units.writable<float>()) unit = std::clamp(unit, lowest, highest);
    return convert(units, encoding.type);
  }
  const auto code = [=](float value, float scale, float zero_point) {
    return std::clamp(std::nearbyint(value / scale) + zero_point, lowest, highest);
  };
  return convert(transform<float>(convert(values, ElementType::float32), encoding, code),
                 encoding.type);
}

Tensor rounded_to_codes(const Tensor& values, const Encoding& encoding) {
  if (!encoding.is_uniform() || !has_whole_zero_points(encoding))
    return dequantize(nearest_codes(values, encoding), encoding);
  const auto lowest = static_cast<float>(encoding.codes().min);
  const auto highest = static_cast<float>(encoding.codes().max);
  const auto rounded = [=](float value, float scale, float zero_point) {
    return std::rint(std::clamp(value / scale, lowest - zero_point, highest - zero_point)) * scale;
  };
  return transform<float>(convert(values, ElementType::float32), encoding, rounded);
}

Tensor to_code_units(const Tensor& values, const Encoding& encoding) {
  Tensor units = transform<float>(
      convert(values, ElementType::float32), encoding,
      [](float value, float scale, float zero_point) { return value / scale + zero_point; });
  if (encoding.levels.empty()) return units;
  return interpolated(units, encoding.levels, codes_of_levels(encoding));
}

Tensor scales_by_element(const Shape& shape, const Encoding& encoding) {
  return transform<uint8_t>(Tensor::zeros(ElementType::uint8, shape), encoding,
                            [](uint8_t, float scale, float) { return scale; });
}

Tensor zero_points_by_element(const Shape& shape, const Encoding& encoding) {
  return transform<uint8_t>(Tensor::zeros(ElementType::uint8, shape), encoding,
                            [](uint8_t, float, float zero_point) { return zero_point; });
}

Encoding transposed(Encoding encoding, const Shape& shape, std::span<const int64_t> order) {
  const std::optional<size_t> axis = resolve_axis(encoding.axis, shape.size());
  if (!axis) return encoding;
  if (encoding.block_size > 0) {
    const Shape counts = encoding.scale_shape(shape);
    for (std::vector<float>* numbers : {&encoding.scales, &encoding.zero_points})
      *numbers = to_vector<float>(transpose(Tensor::of(counts, *numbers), order));
  }
  encoding.axis = std::ranges::find(order, static_cast<int64_t>(*axis)) - order.begin();
  return encoding;
}

}  // namespace quantscope::inline encodings
