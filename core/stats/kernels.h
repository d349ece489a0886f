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
