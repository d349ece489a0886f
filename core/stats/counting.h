#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/stats/error_sums.h"

// The loops that sort every element into a bin, in the widest SIMD that the processor has.

namespace quantscope::inline stats {

/// Counts the finite values that are not 0, and returns how many are. A value's depth is `top` less
/// the bits of its magnitude from `shift` on, and at most `bins` − 1. Negative ones count at `bins`
/// + depth.
size_t count_magnitudes(std::span<const float> values, uint32_t top, int shift, size_t bins,
                        std::span<uint64_t> counts);

/// Bins without a first or a last: x is counted at floor(x · per_unit) modulo the number of counts.
/// Both are powers of two, the latter up to 2¹⁶. |x · per_unit| must stay under 2³¹.
struct BinRing {
  float per_unit = 1;
  std::span<uint64_t> counts;
};

/// Counts finite values, all within `extent`, in two rings at once.
void count_bins(std::span<const float> values, Extent extent, BinRing first, BinRing second);

/// Counts the finite values of a matrix with a column for each of the `columns`, which are of one
/// size: in its column's ring, and in `all`.
void count_columns(std::span<const float> values, BinRing all, std::span<const BinRing> columns);

inline void mark_code(size_t code, uint8_t* seen) { seen[code / 8] |= 1U << (code % 8); }
void mark_codes(std::span<const uint8_t> codes, std::span<uint8_t, 32> seen);

}  // namespace quantscope::inline stats
