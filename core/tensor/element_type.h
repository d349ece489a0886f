#pragma once

#include <cstdint>
#include <string_view>

namespace quantscope::inline tensor {

/// Numbered as in ONNX.
enum class ElementType : uint8_t {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
  uint4,
  int4,
  float4e2m1,
  float8e8m0,
  uint2,
  int2,
};

/// `undefined` for a number that this version does not know.
ElementType element_type_from_onnx(int64_t number);
/// ONNX Runtime's C API lacks float8e8m0, and so numbers the types after it one lower.
int to_runtime_number(ElementType type);
ElementType element_type_from_runtime(int64_t number);
std::string_view name_of(ElementType type);
/// `undefined` for a name that `name_of` does not give.
ElementType element_type_named(std::string_view name);
/// 0 for `undefined` and `string`.
int bits_of(ElementType type);

/// float16, bfloat16, float32 or float64.
bool is_float(ElementType type);
/// One of the float8 types with a sign, or float4. They serve as codes under a scale.
bool is_minifloat(ElementType type);
/// Of any width; not `boolean`.
bool is_integer(ElementType type);
bool is_signed_integer(ElementType type);
/// A float, an integer or a boolean. `convert` takes these and the minifloats.
bool is_numeric(ElementType type);

/// The narrowest of 8, 16, 32 or 64 bits that has so many.
ElementType integer_type(bool is_signed, int64_t bits);
/// The extremes of an integer type, or the finite ones of a minifloat.
double lowest_of(ElementType type);
double highest_of(ElementType type);

template <typename T>
inline constexpr ElementType kElementTypeOf = ElementType::undefined;
template <>
inline constexpr ElementType kElementTypeOf<float> = ElementType::float32;
template <>
inline constexpr ElementType kElementTypeOf<double> = ElementType::float64;
template <>
inline constexpr ElementType kElementTypeOf<int8_t> = ElementType::int8;
template <>
inline constexpr ElementType kElementTypeOf<uint8_t> = ElementType::uint8;
template <>
inline constexpr ElementType kElementTypeOf<int16_t> = ElementType::int16;
template <>
inline constexpr ElementType kElementTypeOf<uint16_t> = ElementType::uint16;
template <>
inline constexpr ElementType kElementTypeOf<int32_t> = ElementType::int32;
template <>
inline constexpr ElementType kElementTypeOf<uint32_t> = ElementType::uint32;
template <>
inline constexpr ElementType kElementTypeOf<int64_t> = ElementType::int64;
template <>
inline constexpr ElementType kElementTypeOf<uint64_t> = ElementType::uint64;

}  // namespace quantscope::inline tensor
