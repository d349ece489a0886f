#include "core/stats/intervals.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace quantscope::inline stats {
namespace {

/// 95% of a normal distribution lies within so many standard deviations.
constexpr double kZ = 1.959963984540054;
constexpr double kFixedPointOne = 1 << 24;

/// The least mean that is compatible with scores of this `mean`, allowing for scores of 0 that
/// the trials happened to miss. Scores x vary as a trial would that gives either 0 or
/// `top` = E[x²] / E[x], so this is Wilson's bound on that scale.
double lower_bound(double mean, double top, double trials) {
  top = std::clamp(top, mean, 1.0);
  return mean > 0 ? top * wilson_interval(mean / top, trials).min : 0;
}

/// The like of kZ for Student's distribution, by Cornish and Fisher's series where that converges.
double student_factor(size_t freedom) {
  constexpr std::array kFirst = {12.706, 4.303, 3.182, 2.776};
  if (freedom <= kFirst.size()) return kFirst[freedom - 1];
  const auto n = static_cast<double>(freedom);
  return kZ + 2.3723 / n + 2.8225 / (n * n) + 2.5558 / (n * n * n);
}

}  // namespace

Range wilson_interval(double share, double trials) {
  if (trials <= 0) return {0, 1};
  const double pull = kZ * kZ / trials;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return {std::clamp(centre - reach, 0.0, share), std::clamp(centre + reach, share, 1.0)};
}

Range paired_interval(uint64_t lost, uint64_t gained, uint64_t trials) {
  const auto padded = static_cast<double>(trials + 2);
  const double losses = static_cast<double>(lost + 1) / padded;
  const double gains = static_cast<double>(gained + 1) / padded;
  const double centre = losses - gains;
  const double reach = kZ * std::sqrt((losses + gains - centre * centre) / padded);
  return {std::max(centre - reach, -1.0), std::min(centre + reach, 1.0)};
}

void ScoreTally::add(double score, uint64_t weight) {
  weights_ += weight;
  squared_weights_ += weight * weight;
  scores_ += weight * static_cast<uint64_t>(std::llround(score * kFixedPointOne));
  squared_scores_ += weight * static_cast<uint64_t>(std::llround(score * score * kFixedPointOne));
}

void ScoreTally::append(const ScoreTally& later) {
  weights_ += later.weights_;
  squared_weights_ += later.squared_weights_;
  scores_ += later.scores_;
  squared_scores_ += later.squared_scores_;
}

Range ScoreTally::interval_around(double pooled) const {
  if (weights_ == 0 || squared_weights_ == 0) return {0, 1};
  const auto weights = static_cast<double>(weights_);
  // Kish's effective number: samples of unequal weight count as fewer.
  const double trials = weights * weights / static_cast<double>(squared_weights_);
  const double mean = static_cast<double>(scores_) / kFixedPointOne / weights;
  const double mean_square = static_cast<double>(squared_scores_) / kFixedPointOne / weights;
  // The upper bound is the lower one of what the scores lack to 1.
  const double top_score = mean > 0 ? mean_square / mean : 1;
  const double top_lack = mean < 1 ? (1 - 2 * mean + mean_square) / (1 - mean) : 1;
  return {lower_bound(pooled, top_score, trials), 1 - lower_bound(1 - pooled, top_lack, trials)};
}

void MeanTally::add(double sum, uint64_t answers) {
  if (answers == 0) return;
  sums_.push_back(sum);
  answers_.push_back(answers);
}

void MeanTally::append(const MeanTally& later) {
  for (size_t i = 0; i < std::min(later.sums_.size(), later.answers_.size()); ++i)
    add(later.sums_[i], later.answers_[i]);
}

uint64_t MeanTally::answers() const { return std::reduce(answers_.begin(), answers_.end()); }

std::optional<double> MeanTally::mean() const {
  if (sums_.empty()) return std::nullopt;
  return std::accumulate(sums_.begin(), sums_.end(), 0.0) / static_cast<double>(answers());
}

std::optional<Range> MeanTally::interval(Range limits) const {
  if (sums_.size() < 2) return std::nullopt;
  const double centre = mean().value_or(0);
  double squares = 0;
  for (size_t i = 0; i < sums_.size(); ++i)
    squares += std::pow(sums_[i] - centre * static_cast<double>(answers_[i]), 2);
  const auto groups = static_cast<double>(sums_.size());
  const double reach = student_factor(sums_.size() - 1) *
                       std::sqrt(squares * groups / (groups - 1)) / static_cast<double>(answers());
  return Range{std::max(centre - reach, limits.min), std::min(centre + reach, limits.max)};
}

}  // namespace quantscope::inline stats
