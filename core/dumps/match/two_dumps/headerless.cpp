#include "core/dumps/match/two_dumps/headerless.h"

#include <algorithm>

#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {
namespace {

/// Odd, so that it does not alias with channels.
size_t step_through(size_t count) { return (count / kMostInspected) | 1; }

/// The values of a float's top byte, less its sign, at the magnitudes that networks have.
struct Exponents {
  unsigned lowest;
  unsigned highest;
  unsigned non_finite;  ///< from here on

  bool hold(std::byte byte) const {
    const unsigned value = std::to_integer<unsigned>(byte) & 0x7FU;
    return (value >= lowest && value <= highest) || value >= non_finite;
  }
};

/// In floats the top byte is an exponent and the others are noise. In codes all bytes are alike.
bool looks_like_floats(std::span<const std::byte> bytes, size_t width, Exponents exponents) {
  if (bytes.size() % width != 0) return false;
  const size_t count = bytes.size() / width;
  size_t inspected = 0;
  size_t top = 0;
  size_t middle = 0;
  for (size_t i = 0; i < count; i += step_through(count)) {
    const std::span<const std::byte> word = bytes.subspan(i * width, width);
    // Zeros look the same in every type.
    const auto is_zero = [](std::byte byte) { return byte == std::byte{0}; };
    if (std::ranges::all_of(word.first(width - 1), is_zero) && is_zero(word.back() << 1)) continue;
    ++inspected;
    if (exponents.hold(word.back())) ++top;
    if (exponents.hold(word[width / 2 - 1])) ++middle;
  }
  return inspected > 0 && top * 10 >= inspected * kLeastTenthsInTopByte &&
         middle * 10 <= inspected * kMostTenthsInMiddleByte;
}

/// The wrong sign cuts a distribution in two and moves the halves apart.
ElementType sign_of_codes(std::span<const std::byte> bytes) {
  const auto spread = [&](unsigned flip) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < bytes.size(); i += step_through(bytes.size())) {
      const double code = std::to_integer<unsigned>(bytes[i]) ^ flip;
      count += 1;
      sum += code;
      squares += code * code;
    }
    return count * squares - sum * sum;
  };
  return spread(0) < kVarianceToPreferUnsigned * spread(0x80) ? ElementType::uint8
                                                              : ElementType::int8;
}

}  // namespace

ElementType guess_type(std::span<const std::byte> bytes) {
  if (looks_like_floats(bytes, 4, {0x1F, 0x4F, 0x7F})) return ElementType::float32;
  if (bytes.size() >= kFewestFloat16Bytes && looks_like_floats(bytes, 2, {0x18, 0x5F, 0x7C})) {
    return ElementType::float16;
  }
  return sign_of_codes(bytes);
}

Tensor reinterpreted(const Tensor& bytes, ElementType type) {
  RawTensor raw = bytes.raw();
  raw.element_type = static_cast<int>(type);
  raw.shape = {std::ssize(bytes.bytes()) / (bits_of(type) / 8)};
  return Tensor(std::move(raw));
}

}  // namespace quantscope::dumps
