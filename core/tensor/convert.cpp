#include "core/tensor/convert.h"

#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace quantscope::inline tensor {
namespace {

// A codec reads and writes element i of one type's storage, as its `Value`.

template <typename T, typename From>
T round_and_saturate(From value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    if (std::isnan(value)) return 0;
    const From rounded = std::nearbyint(value);
    if (rounded >= static_cast<From>(Limits::max())) return Limits::max();
    return rounded <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<T>(rounded);
  } else {
    if (std::cmp_greater(value, Limits::max())) return Limits::max();
    return std::cmp_less(value, Limits::min()) ? Limits::min() : static_cast<T>(value);
  }
}

template <typename T>
struct Plain {
  using Value = T;
  static T load(const std::byte* data, size_t i) { return reinterpret_cast<const T*>(data)[i]; }
  static void store(std::byte* data, size_t i, T value) { reinterpret_cast<T*>(data)[i] = value; }
};

struct Boolean {
  using Value = float;
  static float load(const std::byte* data, size_t i) { return data[i] == std::byte{0} ? 0 : 1; }
  static void store(std::byte* data, size_t i, float value) { data[i] = std::byte{value != 0}; }
};

template <int kBits, bool kSigned>
struct Packed {
  using Value = int32_t;
  static constexpr size_t kPerByte = 8 / kBits;
  static constexpr int kMask = (1 << kBits) - 1;
  static constexpr int kLowest = kSigned ? -(1 << (kBits - 1)) : 0;

  static int32_t load(const std::byte* data, size_t i) {
    const int code = std::to_integer<int>(data[i / kPerByte] >> (i % kPerByte * kBits)) & kMask;
    return ((code - kLowest) & kMask) + kLowest;
  }
  static void store(std::byte* data, size_t i, int32_t value) {
    const auto code = static_cast<std::byte>(std::clamp(value, kLowest, kLowest + kMask) & kMask);
    std::byte& byte = data[i / kPerByte];
    byte = i % kPerByte == 0 ? code : byte | code << (i % kPerByte * kBits);
  }
};

/// Drops the low `bits` bits, rounding to nearest even.
uint32_t shift_right_rounded(uint32_t value, int bits) {
  return (value + (1U << (bits - 1)) - 1 + ((value >> bits) & 1)) >> bits;
}

struct Float16 {
  using Value = float;
  static constexpr int kDroppedBits = 23 - 10;
  static constexpr uint32_t kExponentBias = (127 - 15) << 23;
  static constexpr uint32_t kInfinity = 0x7C00;
  static constexpr uint32_t kNan = 0x7E00;
  static constexpr uint32_t kSmallestNormal = 0x0400;
  static constexpr float kSubnormalStep = 0x1p-24F;

  static float load(const std::byte* data, size_t i) {
    const uint32_t half = Plain<uint16_t>::load(data, i);
    const uint32_t magnitude = half & 0x7FFF;
    const uint32_t bias = magnitude >= kInfinity ? 2 * kExponentBias : kExponentBias;
    const uint32_t normal = (magnitude << kDroppedBits) + bias;
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * kSubnormalStep);
    return std::bit_cast<float>((magnitude < kSmallestNormal ? subnormal : normal) | (half & 0x8000)
                                                                                         << 16);
  }

  static void store(std::byte* data, size_t i, float value) {
    const float size = std::abs(value);
    uint32_t magnitude = kNan;
    if (size < kSmallestNormal * kSubnormalStep) {
      magnitude = static_cast<uint32_t>(std::nearbyint(size / kSubnormalStep));
    } else if (!std::isnan(size)) {
      const uint32_t rebased = std::bit_cast<uint32_t>(size) - kExponentBias;
      magnitude = std::min(shift_right_rounded(rebased, kDroppedBits), kInfinity);
    }
    Plain<uint16_t>::store(data, i, magnitude | (std::signbit(value) ? 0x8000 : 0));
  }
};

struct Bfloat16 {
  using Value = float;
  static constexpr uint16_t kNan = 0x7FC0;

  static float load(const std::byte* data, size_t i) {
    return std::bit_cast<float>(uint32_t{Plain<uint16_t>::load(data, i)} << 16);
  }
  static void store(std::byte* data, size_t i, float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    Plain<uint16_t>::store(data, i, std::isnan(value) ? kNan : shift_right_rounded(bits, 16));
  }
};

/// Saturates, as QuantizeLinear does. A type without a negative zero has NaN in its place.
template <ElementType kType, int kMantissaBits, int kBias, bool kHasNegativeZero = true>
struct Minifloat {
  using Value = float;
  static constexpr int kBits = kType == ElementType::float4e2m1 ? 4 : 8;
  static constexpr int kSign = 1 << (kBits - 1);
  using Storage = Packed<kBits, false>;

  static float load(const std::byte* data, size_t i) {
    const int code = Storage::load(data, i);
    const int exponent = std::max((code & ~kSign) >> kMantissaBits, 1);
    const int significand = (code & ~kSign) - ((exponent - 1) << kMantissaBits);
    const float size =
        std::ldexp(static_cast<float>(significand), exponent - kBias - kMantissaBits);
    if (size > highest_of(kType) || (!kHasNegativeZero && code == kSign)) return NAN;
    return (code & kSign) != 0 ? -size : size;
  }
  static void store(std::byte* data, size_t i, float value) {
    if (std::isnan(value)) return Storage::store(data, i, kHasNegativeZero ? kSign - 1 : kSign);
    const float size = std::min(std::abs(value), static_cast<float>(highest_of(kType)));
    const int exponent = std::max(std::ilogb(size), 1 - kBias);
    const int code = static_cast<int>(std::nearbyint(std::ldexp(size, kMantissaBits - exponent))) +
                     ((exponent + kBias - 1) << kMantissaBits);
    const bool has_sign = std::signbit(value) && (kHasNegativeZero || code != 0);
    Storage::store(data, i, code | (has_sign ? kSign : 0));
  }
};

template <typename Visit>
void with_codec(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::float32: return visit(Plain<float>());
    case ElementType::float64: return visit(Plain<double>());
    case ElementType::float16: return visit(Float16());
    case ElementType::bfloat16: return visit(Bfloat16());
    case ElementType::int8: return visit(Plain<int8_t>());
    case ElementType::uint8: return visit(Plain<uint8_t>());
    case ElementType::int16: return visit(Plain<int16_t>());
    case ElementType::uint16: return visit(Plain<uint16_t>());
    case ElementType::int32: return visit(Plain<int32_t>());
    case ElementType::uint32: return visit(Plain<uint32_t>());
    case ElementType::int64: return visit(Plain<int64_t>());
    case ElementType::uint64: return visit(Plain<uint64_t>());
    case ElementType::int4: return visit(Packed<4, true>());
    case ElementType::uint4: return visit(Packed<4, false>());
    case ElementType::int2: return visit(Packed<2, true>());
    case ElementType::uint2: return visit(Packed<2, false>());
    case ElementType::boolean: return visit(Boolean());
    case ElementType::float8e4m3fn: return visit(Minifloat<ElementType::float8e4m3fn, 3, 7>());
    case ElementType::float8e4m3fnuz:
      return visit(Minifloat<ElementType::float8e4m3fnuz, 3, 8, false>());
    case ElementType::float8e5m2: return visit(Minifloat<ElementType::float8e5m2, 2, 15>());
    case ElementType::float8e5m2fnuz:
      return visit(Minifloat<ElementType::float8e5m2fnuz, 2, 16, false>());
    case ElementType::float4e2m1: return visit(Minifloat<ElementType::float4e2m1, 1, 1>());
    default: throw std::logic_error("cannot convert " + std::string(name_of(type)));
  }
}

template <typename From, typename To>
void copy_elements(const std::byte* source, std::byte* target, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    To::store(target, i, round_and_saturate<typename To::Value>(From::load(source, i)));
  }
}

}  // namespace

Tensor convert(const Tensor& tensor, ElementType type) {
  if (tensor.type() == type) return tensor;
  Tensor result = Tensor::allocate(type, tensor.shape());
  const std::byte* source = tensor.bytes().data();
  std::byte* target = result.writable().data();
  // One step to or from these three, and two for other pairs: far fewer loops to compile.
  const auto direct = [&]<typename Hub>(Plain<Hub>) {
    if (type == kElementTypeOf<Hub>) {
      with_codec(tensor.type(), [&]<typename From>(From) {
        copy_elements<From, Plain<Hub>>(source, target, tensor.size());
      });
    } else if (tensor.type() == kElementTypeOf<Hub>) {
      with_codec(type, [&]<typename To>(To) {
        copy_elements<Plain<Hub>, To>(source, target, tensor.size());
      });
    } else {
      return false;
    }
    return true;
  };
  if (direct(Plain<float>()) || direct(Plain<double>()) || direct(Plain<int64_t>())) return result;
  return convert(convert(tensor, ElementType::float64), type);
}

}  // namespace quantscope::inline tensor
