#include "core/encodings/encoding.h"

#include <cmath>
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

}  // namespace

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
  if (codes.type() == ElementType::uint8) return transform<uint8_t>(codes, encoding, value);
  if (codes.type() == ElementType::int8) return transform<int8_t>(codes, encoding, value);
  return transform<float>(convert(codes, ElementType::float32), encoding, value);
}

Tensor nearest_codes(const Tensor& values, const Encoding& encoding) {
  const auto code = [](float value, float scale, float zero_point) {
    return std::nearbyint(value / scale) + zero_point;
  };
  return convert(transform<float>(convert(values, ElementType::float32), encoding, code),
                 encoding.type);
}

Tensor rounded_to_codes(const Tensor& values, const Encoding& encoding) {
  const auto lowest = static_cast<float>(lowest_of(encoding.type));
  const auto highest = static_cast<float>(highest_of(encoding.type));
  const auto rounded = [=](float value, float scale, float zero_point) {
    return std::rint(std::clamp(value / scale, lowest - zero_point, highest - zero_point)) * scale;
  };
  return transform<float>(convert(values, ElementType::float32), encoding, rounded);
}

Tensor to_code_units(const Tensor& values, const Encoding& encoding) {
  return transform<float>(
      convert(values, ElementType::float32), encoding,
      [](float value, float scale, float zero_point) { return value / scale + zero_point; });
}

}  // namespace quantscope::inline encodings
