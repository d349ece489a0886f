#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "core/stats/error_sums.h"

// The statistics by their definitions, one element at a time and in double precision.

namespace quantscope {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

inline std::vector<float> uniform(size_t count, float centre, float reach, std::mt19937& random) {
  std::uniform_real_distribution<float> unit(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = centre + reach * unit(random);
  return values;
}

inline Extent plain_extent(std::span<const float> values) {
  Extent extent;
  for (const float value : values) {
    if (std::isfinite(value)) extent = {std::min(extent.min, value), std::max(extent.max, value)};
  }
  return extent;
}

inline ErrorSums plain_sums(std::span<const float> reference, std::span<const float> candidate) {
  ErrorSums sums{.reference = plain_extent(reference),
                 .candidate = plain_extent(candidate),
                 .elements = reference.size()};
  for (size_t i = 0; i < reference.size(); ++i) {
    const double r = reference[i];
    const double c = candidate[i];
    if (std::isfinite(r) && std::isfinite(c)) {
      sums.reference_energy += r * r;
      sums.candidate_energy += c * c;
      sums.product += r * c;
      sums.error_energy += (c - r) * (c - r);
      sums.error += c - r;
      sums.abs_error += std::abs(c - r);
      sums.max_abs_error = std::max(sums.max_abs_error, std::abs(c - r));
    } else {
      ++sums.non_finite;
      if (std::isfinite(r)) ++sums.new_non_finite;
    }
  }
  return sums;
}

/// To five digits. A sum of signed terms may cancel, so its digits are those of its terms.
inline void expect_same_sums(const ErrorSums& sums, const ErrorSums& plain) {
  constexpr double kTolerance = 1e-5;
  const double lengths = std::sqrt(plain.reference_energy) * std::sqrt(plain.candidate_energy);
  EXPECT_NEAR(sums.reference_energy, plain.reference_energy, kTolerance * plain.reference_energy);
  EXPECT_NEAR(sums.candidate_energy, plain.candidate_energy, kTolerance * plain.candidate_energy);
  EXPECT_NEAR(sums.product, plain.product, kTolerance * lengths);
  EXPECT_NEAR(sums.error_energy, plain.error_energy, kTolerance * plain.error_energy);
  EXPECT_NEAR(sums.error, plain.error, kTolerance * plain.abs_error);
  EXPECT_NEAR(sums.abs_error, plain.abs_error, kTolerance * plain.abs_error);
  EXPECT_NEAR(sums.max_abs_error, plain.max_abs_error, kTolerance * plain.max_abs_error);
  EXPECT_EQ(sums.reference.min, plain.reference.min);
  EXPECT_EQ(sums.reference.max, plain.reference.max);
  EXPECT_EQ(sums.candidate.min, plain.candidate.min);
  EXPECT_EQ(sums.candidate.max, plain.candidate.max);
  EXPECT_EQ(sums.elements, plain.elements);
  EXPECT_EQ(sums.non_finite, plain.non_finite);
  EXPECT_EQ(sums.new_non_finite, plain.new_non_finite);
}

/// Expects the bins to hold every finite value, each between its edges.
inline void expect_counts_of(std::span<const float> values, const Bins& bins) {
  std::vector<uint64_t> counts(bins.counts.size());
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    const double bin = std::floor(value / bins.width) - bins.start / bins.width;
    ASSERT_TRUE(bin >= 0 && bin < static_cast<double>(counts.size())) << value << " has no bin";
    ++counts[static_cast<size_t>(bin)];
  }
  EXPECT_EQ(bins.counts, counts);
}

}  // namespace quantscope
