#include "core/tensor/layout.h"

#include <stdexcept>
#include <vector>

#include "core/tensor/convert.h"

namespace quantscope::inline tensor {
namespace {

/// Fills `target` in order, stepping through `source` by `strides`; returns the end of what it
/// wrote.
template <typename T>
T* gather(const T* source, T* target, std::span<const int64_t> shape,
          std::span<const size_t> strides) {
  const auto size = static_cast<size_t>(shape[0]);
  for (size_t i = 0; i < size; ++i, source += strides[0]) {
    if (shape.size() == 1) {
      *target++ = *source;
    } else {
      target = gather(source, target, shape.subspan(1), strides.subspan(1));
    }
  }
  return target;
}

}  // namespace

Shape transposed_shape(std::span<const int64_t> shape, std::span<const int64_t> order) {
  if (shape.size() != order.size()) throw std::logic_error("cannot transpose " + describe(shape));
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

Tensor transpose(const Tensor& tensor, std::span<const int64_t> order) {
  if (std::ranges::is_sorted(order)) return tensor;
  if (const ElementType type = tensor.type(); bits_of(type) > 0 && bits_of(type) < 8) {
    const ElementType wide = is_integer(type) ? ElementType::int8 : ElementType::float32;
    return convert(transpose(convert(tensor, wide), order), type);
  }
  const Shape shape = transposed_shape(tensor.shape(), order);
  std::vector<size_t> strides;
  for (const int64_t axis : order) {
    strides.push_back(element_count(std::span(tensor.shape()).subspan(axis + 1)));
  }
  Tensor result = Tensor::allocate(tensor.type(), shape);
  const auto move_as = [&]<typename T>(T) {
    gather(tensor.values<T>().data(), result.writable<T>().data(), shape, strides);
    return result;
  };
  switch (bits_of(tensor.type())) {
    case 8: return move_as(uint8_t());
    case 16: return move_as(uint16_t());
    case 32: return move_as(uint32_t());
    case 64: return move_as(uint64_t());
    default: throw std::logic_error("cannot transpose " + std::string(name_of(tensor.type())));
  }
}

Tensor element_of(const Tensor& tensor, size_t index) {
  const size_t bytes = tensor.bytes().size() / static_cast<size_t>(tensor.shape()[0]);
  return Tensor::from_bytes(tensor.type(), {tensor.shape().begin() + 1, tensor.shape().end()},
                            std::string(tensor.chars().substr(index * bytes, bytes)));
}

Tensor stacked(std::span<const Tensor> entries) {
  std::string bytes;
  for (const Tensor& entry : entries) bytes += entry.chars();
  Shape shape = entries[0].shape();
  shape.insert(shape.begin(), std::ssize(entries));
  return Tensor::from_bytes(entries[0].type(), std::move(shape), std::move(bytes));
}

ChannelLayout ChannelLayout::around(std::span<const int64_t> shape, std::optional<size_t> axis) {
  if (!axis || *axis >= shape.size()) return {.inner = element_count(shape)};
  return {.outer = element_count(shape.first(*axis)),
          .channels = static_cast<size_t>(shape[*axis]),
          .inner = element_count(shape.subspan(*axis + 1))};
}

}  // namespace quantscope::inline tensor
