// 95% confidence intervals of shares and means.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/stats/figures.h"

namespace quantscope::inline stats {

/// Wilson's score interval of a share that was measured in so many independent trials.
Range wilson_interval(double share, double trials);

/// Of the difference between two shares that were measured on the same trials, by Bonett and
/// Price. `lost` trials succeeded only for the first, and `gained` only for the second.
Range paired_interval(uint64_t lost, uint64_t gained, uint64_t trials);

/// How the samples' own scores, each from 0 to 1, scatter. The boxes or pixels of one image fail
/// together, so it is the samples that are independent trials.
class ScoreTally {
 public:
  /// `weight` is the number of answers that the score is of.
  void add(double score, uint64_t weight = 1);
  void append(const ScoreTally& later);
  void pack(auto& packer) { packer(weights_, squared_weights_, scores_, squared_scores_); }

  /// Around the figure of all samples together. It is Wilson's if each score is 0 or 1.
  Range interval_around(double pooled) const;

 private:
  // In fixed point, so that the sums do not depend on how the samples are sharded.
  uint64_t weights_ = 0;
  uint64_t squared_weights_ = 0;
  uint64_t scores_ = 0;
  uint64_t squared_scores_ = 0;
};

/// A mean over answers that come in groups, as tokens come in chunks. The answers of a group are
/// alike, so it is the groups that are independent trials.
class MeanTally {
 public:
  /// Of one group.
  void add(double sum, uint64_t answers);
  void append(const MeanTally& later);
  void pack(auto& packer) { packer(sums_, answers_); }

  uint64_t answers() const;
  /// Nothing without answers.
  std::optional<double> mean() const;
  /// By Student's t, within `limits`. Nothing for fewer than two groups.
  std::optional<Range> interval(Range limits) const;

 private:
  // For each group, so that the result does not depend on how the samples are sharded.
  std::vector<double> sums_;
  std::vector<uint64_t> answers_;
};

}  // namespace quantscope::inline stats
