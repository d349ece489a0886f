#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/stats/error_sums.h"

// The loops that touch every element, in the widest SIMD that the processor has.

namespace quantscope {

/// The spans are of one length.
ErrorSums sum_errors(std::span<const float> reference, std::span<const float> candidate);

/// How many values lie below `limits.min` or above `limits.max`.
size_t count_outside(std::span<const float> values, Extent limits);

/// How many pairs from the start on differ by at most `limit`. One with a NaN does not.
size_t count_close(std::span<const float> reference, std::span<const float> candidate, float limit);

/// Copies `rows` rows of `columns` values, which start `from_stride` apart, to as many columns.
void transpose_tile(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
                    size_t to_stride);

/// The bits of the largest magnitude of each sign, or 0.
struct MagnitudeBits {
  int32_t positive = 0;
  int32_t negative = 0;
};
MagnitudeBits largest_magnitudes(std::span<const float> values);

/// Counts the finite values that are not 0, and returns how many are. A value's depth is `top` less
/// the bits of its magnitude from `shift` on, and at most `bins` − 1. Negative ones count at `bins`
/// + depth.
size_t count_magnitudes(std::span<const float> values, uint32_t top, int shift, size_t bins,
                        uint64_t* counts);

/// Bins without a first or a last: x is counted at floor(x · per_unit) modulo the number of counts,
/// which is a power of two up to 2¹⁶. |x · per_unit| must stay under 2³¹.
struct BinRing {
  float per_unit = 1;
  std::span<uint64_t> counts;
};

/// Counts finite values in two rings at once: increments of one bin wait for each other, and the
/// other ring's fill that time.
void count_bins(std::span<const float> values, BinRing first, BinRing second);

}  // namespace quantscope
