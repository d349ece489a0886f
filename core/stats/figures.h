#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace quantscope::inline stats {

/// SQNR is capped at plus and minus this; it is the figure of two equal tensors.
inline constexpr double kMaxSqnrDb = 200;

enum class Side : uint8_t { reference, candidate };

struct Range {
  double min = 0;
  double max = 0;

  bool operator==(const Range&) const = default;
};

/// How a candidate's values differ from the reference's. The figures pool the positions where
/// both are finite, and do not exist if there is none.
struct ErrorFigures {
  std::optional<double> sqnr_db;
  std::optional<double> noise_to_signal;  ///< Σ(ref − cand)² / Σref²
  std::optional<double> cosine;
  std::optional<double> mse;
  std::optional<double> mean_abs;
  std::optional<double> max_abs;
  std::optional<double> mean_shift;  ///< the mean of cand − ref
  std::optional<Range> reference_range;
  std::optional<Range> candidate_range;
  uint64_t elements = 0;
  uint64_t non_finite = 0;      ///< positions with NaN or infinity on either side
  uint64_t new_non_finite = 0;  ///< those of them where the reference is finite
  uint64_t mismatches = 0;      ///< differing elements of an integer or boolean tensor

  bool operator==(const ErrorFigures&) const = default;
};

/// The figures of one sample's pair of tensors, as msprobe defines them. They may be NaN.
struct SampleMetrics {
  double cosine = 0;
  double max_abs = 0;
  double mean_abs = 0;
  double rmse = 0;
  double relative_distance = 0;
  double kl_divergence = 0;
  double sum_relative = 0;
  double max_relative = 0;
  double mean_relative = 0;
  double reference_mean = 0;
  double reference_std = 0;
  double candidate_mean = 0;
  double candidate_std = 0;
};

/// Counts of finite values: bin i covers [start + i·width, start + (i + 1)·width).
struct Bins {
  double start = 0;
  double width = 1;
  std::vector<uint64_t> counts;

  bool operator==(const Bins&) const = default;
};

}  // namespace quantscope::inline stats
