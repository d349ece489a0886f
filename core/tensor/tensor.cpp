#include "core/tensor/tensor.h"

#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <stdexcept>

#include "core/base/strings.h"

namespace quantscope::inline tensor {

size_t element_count(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<size_t>());
}

std::optional<uint64_t> byte_count(ElementType type, std::span<const int64_t> shape) {
  int64_t bits = bits_of(type);
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bits, size, &bits)) return std::nullopt;
  }
  return (static_cast<uint64_t>(bits) + 7) / 8;
}

bool same_but_for_ones(Shape a, Shape b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

std::string describe(std::span<const int64_t> shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return "[" + join(sizes) + "]";
}

Tensor Tensor::allocate(ElementType type, Shape shape) {
  const std::optional<uint64_t> size = byte_count(type, shape);
  if (!size || *size > std::numeric_limits<ptrdiff_t>::max()) throw std::bad_alloc();
  std::shared_ptr<const std::byte> data(static_cast<std::byte*>(operator new(*size)),
                                        [](std::byte* bytes) { operator delete(bytes); });
  return Tensor({static_cast<int>(type), std::move(shape), std::move(data)});
}

Tensor Tensor::zeros(ElementType type, Shape shape) {
  Tensor tensor = allocate(type, std::move(shape));
  std::ranges::fill(tensor.writable(), std::byte{0});
  return tensor;
}

Tensor Tensor::from_bytes(ElementType type, Shape shape, std::string bytes) {
  if (byte_count(type, shape) != bytes.size()) {
    throw std::logic_error("the bytes do not fit the shape " + describe(shape));
  }
  // A short string lives inside its object, where it may be misaligned for wide elements.
  bytes.reserve(sizeof(std::string));
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  const auto* data = reinterpret_cast<const std::byte*>(owner->data());
  return Tensor({static_cast<int>(type), std::move(shape), {owner, data}});
}

std::span<const std::byte> Tensor::bytes() const {
  return {raw_.data.get(), static_cast<size_t>(byte_count(type(), shape()).value_or(0))};
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size()) {
    throw std::logic_error("cannot reshape " + describe(raw_.shape) + " to " + describe(shape));
  }
  return Tensor({raw_.element_type, std::move(shape), raw_.data});
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) return false;
  const std::span<const std::byte> x = a.bytes();
  const std::span<const std::byte> y = b.bytes();
  if (x.empty()) return true;
  // What follows the last element of a packed type may be anything.
  const size_t padding = 8 * x.size() - a.size() * bits_of(a.type());
  return std::memcmp(x.data(), y.data(), x.size() - 1) == 0 &&
         ((x.back() ^ y.back()) << padding) == std::byte{0};
}

}  // namespace quantscope::inline tensor
