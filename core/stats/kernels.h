#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/stats/error_sums.h"

// The loops that reduce or move every element, in the widest SIMD that the processor has.

namespace quantscope::inline stats {

/// The spans are of one length.
ErrorSums sum_errors(std::span<const float> reference, std::span<const float> candidate);

/// How many values lie below `limits.min` or above `limits.max`.
size_t count_outside(std::span<const float> values, Extent limits);

/// How many pairs from the start on differ by at most `limit`. One with a NaN does not.
size_t count_close(std::span<const float> reference, std::span<const float> candidate, float limit);

/// So few terms keep six digits in a float sum.
inline constexpr size_t kMostTerms = 128;

/// For each column of two matrices with `columns.size()` of them, and 1 to `kMostTerms` rows.
void sum_column_errors(std::span<const float> reference, std::span<const float> candidate,
                       std::span<ErrorSums> columns);

/// (code − zero_point) · scale, for uint8 codes or, if `is_signed`, the bytes of int8 ones.
void decode_bytes(std::span<const uint8_t> codes, bool is_signed, float zero_point, float scale,
                  float* values);

struct Survey {
  /// The bits of the largest magnitude of each sign, or 0.
  int32_t positive = 0;
  int32_t negative = 0;
  double sum = 0;
};
Survey survey(std::span<const float> values);

}  // namespace quantscope::inline stats
