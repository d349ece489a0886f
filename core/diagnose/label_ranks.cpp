#include "core/diagnose/label_ranks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/samples/sample_order.h"
#include "core/tensor/convert.h"

namespace quantscope::diagnose {

void LabelRanks::add(const Tap& tap, const Samples& samples, std::span<const size_t> indices,
                     const Host& host) {
  const size_t first = ranks_.size();
  ranks_.resize(first + indices.size());
  SampleOrder order;
  order.run(host.workers, tap.threads(), indices.size(), [&](size_t i) {
    const Sample sample = samples.load(indices[i]);
    tap.run(sample, [&](const std::string& /*name*/, const Tensor& output) {
      std::vector<float> scores = to_vector<float>(output);
      scores.resize(scores.size() / std::max<size_t>(sample.labels.size(), 1));
      if (sample.labels.empty() || std::cmp_greater_equal(sample.labels[0], scores.size())) return;
      const float own = scores[static_cast<size_t>(sample.labels[0])];
      ranks_[first + i] = static_cast<size_t>(
          std::ranges::count_if(scores, [&](float score) { return !(score < own); }));
    });
    order.enter(i, SampleOrder::kLastStep);
    host.progress.report("Trying other preprocessing", 0, 0);
  });
}

double LabelRanks::accuracy() const {
  return static_cast<double>(std::ranges::count(ranks_, 1)) / static_cast<double>(ranks_.size());
}

double LabelRanks::loss() const {
  return std::accumulate(ranks_.begin(), ranks_.end(), 0.0, [](double sum, size_t rank) {
    return sum + std::log(std::max<size_t>(rank, 1));
  });
}

bool LabelRanks::beats(const LabelRanks& other, double deviations) const {
  double wins = 0;
  double losses = 0;
  for (size_t i = 0; i < ranks_.size(); ++i) {
    wins += ranks_[i] < other.ranks_[i] ? 1 : 0;
    losses += ranks_[i] > other.ranks_[i] ? 1 : 0;
  }
  return wins - losses > deviations * std::sqrt(wins + losses);
}

}  // namespace quantscope::diagnose
