#pragma once

#include <algorithm>
#include <cstdint>

#include "core/kernels/arithmetic.h"

namespace quantscope::kernels {

double rounded(double value, Rounding rounding);

/// multiplier / 2^shift
struct Fraction {
  int64_t multiplier = 0;
  int shift = 0;

  /// The nearest to a positive ratio, of those whose multiplier has so many bits.
  static Fraction nearest(double ratio, int bits, int longest_shift);
  double value() const;
};

/// Multiplies whole numbers by a fraction and rounds, as a chip does.
class Rescaler {
 public:
  Rescaler() = default;
  Rescaler(Fraction fraction, const Arithmetic& arithmetic);
  /// `is_wide` tells of an accumulator of more than 32 bits.
  Rescaler(double ratio, const Arithmetic& arithmetic, bool is_wide);

  /// Without a branch, so that loops over it are vectorized.
  int64_t operator()(int64_t value) const {
    const int64_t product =
        (std::clamp(value, -largest_, largest_) * multiplier_ + first_half_) >> first_shift_;
    const int64_t tie_goes_down = (away_ & (product >> 63)) | (even_ & ~(product >> shift_));
    return (product + half_ - tie_goes_down) >> shift_;
  }

 private:
  int64_t multiplier_ = 0;
  int64_t largest_ = 0;  ///< beyond it the product would overflow, and any code saturates
  int64_t first_shift_ = 0;
  int64_t first_half_ = 0;
  int64_t shift_ = 0;
  int64_t half_ = 0;
  int64_t away_ = 0;  ///< 1 or 0, like `even_`
  int64_t even_ = 0;
};

}  // namespace quantscope::kernels
