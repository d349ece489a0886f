// y = round(x · multiplier / 2^shift), in integers, where multiplier / 2^shift is the nearest such
// fraction to the ratio of scales. With `rounds_twice`, the product is first rounded after 31 bits,
// as in gemmlowp.
//
// x is limited so that the product fits 62 bits. Any code saturates beyond that.

#include "core/kernels/rescaler.h"

#include <cmath>

namespace quantscope::kernels {
namespace {

constexpr int kProductBits = 62;
/// gemmlowp's first step keeps the high half of a doubled product.
constexpr int kHighHalf = 31;
/// What is left for a multiplier beside an accumulator of 48 bits.
constexpr int kBitsWhenWide = 15;

int64_t half_of(int64_t shift) { return shift > 0 ? int64_t{1} << (shift - 1) : 0; }

Rescaler for_wide_accumulator(Fraction fraction, Arithmetic arithmetic) {
  const int dropped = arithmetic.multiplier_bits - kBitsWhenWide;
  const int64_t multiplier = std::min((fraction.multiplier + half_of(dropped)) >> dropped,
                                      (int64_t{1} << kBitsWhenWide) - 1);
  if (arithmetic.rounds_twice) arithmetic.rounding = Rounding::half_up;
  arithmetic.rounds_twice = false;
  return {Fraction{multiplier, fraction.shift - dropped}, arithmetic};
}

}  // namespace

double rounded(double value, Rounding rounding) {
  if (rounding == Rounding::half_up) return std::floor(value + 0.5);
  return rounding == Rounding::half_away ? std::round(value) : std::nearbyint(value);
}

Fraction Fraction::nearest(double ratio, int bits, int longest_shift) {
  if (!(ratio > 0) || std::isinf(ratio)) return {};
  const int shift = std::min(bits - 1 - std::ilogb(ratio), longest_shift);
  const int64_t multiplier = std::llround(std::ldexp(ratio, shift));
  return multiplier >> bits ? Fraction{multiplier / 2, shift - 1} : Fraction{multiplier, shift};
}

double Fraction::value() const { return std::ldexp(static_cast<double>(multiplier), -shift); }

Rescaler::Rescaler(Fraction fraction, const Arithmetic& arithmetic) {
  if (fraction.multiplier == 0 || fraction.shift > kProductBits) return;
  first_shift_ = arithmetic.rounds_twice ? kHighHalf : 0;
  first_half_ = half_of(first_shift_);
  shift_ = std::max<int64_t>(fraction.shift - first_shift_, 0);
  half_ = half_of(shift_);
  multiplier_ = fraction.multiplier
                << std::clamp<int64_t>(first_shift_ - fraction.shift, 0, kHighHalf);
  largest_ = (int64_t{1} << kProductBits) / multiplier_;
  away_ = shift_ > 0 && arithmetic.rounding == Rounding::half_away;
  even_ = shift_ > 0 && arithmetic.rounding == Rounding::half_even;
}

Rescaler::Rescaler(double ratio, const Arithmetic& arithmetic, bool is_wide) {
  const Fraction fraction =
      Fraction::nearest(ratio, arithmetic.multiplier_bits, arithmetic.longest_shift(is_wide));
  *this = is_wide && arithmetic.multiplier_bits > kBitsWhenWide
              ? for_wide_accumulator(fraction, arithmetic)
              : Rescaler(fraction, arithmetic);
}

}  // namespace quantscope::kernels
