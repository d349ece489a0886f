#include "core/tensor/element_type.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace quantscope::inline tensor {
namespace {

enum Family : uint8_t { kOther, kFloat, kSigned, kUnsigned };

struct Traits {
  std::string_view name;
  int bits;
  Family family;
};

constexpr auto kTraits = std::to_array<Traits>({
    {"undefined", 0, kOther},      {"float32", 32, kFloat},   {"uint8", 8, kUnsigned},
    {"int8", 8, kSigned},          {"uint16", 16, kUnsigned}, {"int16", 16, kSigned},
    {"int32", 32, kSigned},        {"int64", 64, kSigned},    {"string", 0, kOther},
    {"bool", 8, kOther},           {"float16", 16, kFloat},   {"float64", 64, kFloat},
    {"uint32", 32, kUnsigned},     {"uint64", 64, kUnsigned}, {"complex64", 64, kOther},
    {"complex128", 128, kOther},   {"bfloat16", 16, kFloat},  {"float8e4m3fn", 8, kOther},
    {"float8e4m3fnuz", 8, kOther}, {"float8e5m2", 8, kOther}, {"float8e5m2fnuz", 8, kOther},
    {"uint4", 4, kUnsigned},       {"int4", 4, kSigned},      {"float4e2m1", 4, kOther},
    {"float8e8m0", 8, kOther},     {"uint2", 2, kUnsigned},   {"int2", 2, kSigned},
});
static_assert(kTraits.size() == static_cast<size_t>(ElementType::int2) + 1);

/// 0 for any other type.
double largest_minifloat(ElementType type) {
  switch (type) {
    case ElementType::float8e4m3fn: return 448;
    case ElementType::float8e4m3fnuz: return 240;
    case ElementType::float8e5m2:
    case ElementType::float8e5m2fnuz: return 57344;
    case ElementType::float4e2m1: return 6;
    default: return 0;
  }
}

const Traits& traits(ElementType type) { return kTraits.at(static_cast<size_t>(type)); }

}  // namespace

ElementType element_type_from_onnx(int64_t number) {
  const bool known = number >= 0 && number < std::ssize(kTraits);
  return known ? static_cast<ElementType>(number) : ElementType::undefined;
}

int to_runtime_number(ElementType type) {
  if (type == ElementType::float8e8m0) return 0;
  return static_cast<int>(type) - (type > ElementType::float8e8m0 ? 1 : 0);
}

ElementType element_type_from_runtime(int64_t number) {
  return element_type_from_onnx(number + (number >= static_cast<int>(ElementType::float8e8m0)));
}

ElementType element_type_named(std::string_view name) {
  return element_type_from_onnx(std::ranges::find(kTraits, name, &Traits::name) - kTraits.begin());
}

std::string_view name_of(ElementType type) { return traits(type).name; }
int bits_of(ElementType type) { return traits(type).bits; }

bool is_float(ElementType type) { return traits(type).family == kFloat; }
bool is_minifloat(ElementType type) { return largest_minifloat(type) > 0; }
bool is_signed_integer(ElementType type) { return traits(type).family == kSigned; }
bool is_integer(ElementType type) {
  return is_signed_integer(type) || traits(type).family == kUnsigned;
}
bool is_numeric(ElementType type) {
  return is_float(type) || is_integer(type) || type == ElementType::boolean;
}

ElementType integer_type(bool is_signed, int64_t bits) {
  using enum ElementType;
  if (bits <= 8) return is_signed ? int8 : uint8;
  if (bits <= 16) return is_signed ? int16 : uint16;
  if (bits <= 32) return is_signed ? int32 : uint32;
  return is_signed ? int64 : uint64;
}

namespace {

double half_of_the_codes(ElementType type) {
  return static_cast<double>(uint64_t{1} << std::clamp(bits_of(type) - 1, 0, 63));
}

}  // namespace

double lowest_of(ElementType type) {
  if (is_minifloat(type)) return -largest_minifloat(type);
  return is_signed_integer(type) ? -half_of_the_codes(type) : 0.0;
}
double highest_of(ElementType type) {
  if (is_minifloat(type)) return largest_minifloat(type);
  return lowest_of(type) + 2 * half_of_the_codes(type) - 1;
}

}  // namespace quantscope::inline tensor
