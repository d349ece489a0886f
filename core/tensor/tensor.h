#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/runtime.h"
#include "core/tensor/element_type.h"

namespace quantscope::inline tensor {

using Shape = std::vector<int64_t>;
/// In a declared shape: a size that only the data settles.
inline constexpr int64_t kDynamic = -1;

size_t element_count(std::span<const int64_t> shape);
/// Nothing if a size is negative or the total overflows: check shapes from files with this.
std::optional<uint64_t> byte_count(ElementType type, std::span<const int64_t> shape);
/// Whether two shapes differ only in axes of size 1.
bool same_but_for_ones(Shape a, Shape b);
/// "[1, 3, ?, ?]"
std::string describe(std::span<const int64_t> shape);

/// A dense array in row-major order. Copies share their elements, which do not change once the
/// tensor's maker has filled them. Types under 8 bits are packed, low bits first.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(RawTensor raw) : raw_(std::move(raw)) {}

  /// With unset elements, for the caller to fill through `writable`.
  static Tensor allocate(ElementType type, Shape shape);
  static Tensor zeros(ElementType type, Shape shape);
  /// Takes over `bytes`, which must be exactly as many as the type and shape need.
  static Tensor from_bytes(ElementType type, Shape shape, std::string bytes);
  template <typename T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    const auto* bytes = reinterpret_cast<const char*>(values.data());
    return from_bytes(kElementTypeOf<T>, std::move(shape), {bytes, values.size() * sizeof(T)});
  }

  ElementType type() const { return element_type_from_onnx(raw_.element_type); }
  const Shape& shape() const { return raw_.shape; }
  size_t rank() const { return raw_.shape.size(); }
  size_t size() const { return element_count(raw_.shape); }
  const RawTensor& raw() const { return raw_; }

  std::span<const std::byte> bytes() const;
  std::string_view chars() const {
    return {reinterpret_cast<const char*>(raw_.data.get()), bytes().size()};
  }
  /// The storage as `T`, which the caller has matched to `type()`.
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(raw_.data.get()), bytes().size() / sizeof(T)};
  }
  template <typename T = std::byte>
  std::span<T> writable() {
    return {const_cast<T*>(values<T>().data()), values<T>().size()};
  }

  /// The same elements under a shape of the same size.
  Tensor reshaped(Shape shape) const;

  /// The same type, shape and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  RawTensor raw_;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;

}  // namespace quantscope::inline tensor
