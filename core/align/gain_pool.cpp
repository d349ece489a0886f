// An entry's observations gᵢ with deviations σᵢ are combined in two steps. The gᵢ that most of the
// others support is chosen, so that one faulty layer is outvoted. Its supporters are then averaged:
//
//   log g = Σ (log gᵢ / σᵢ²) / Σ (1 / σᵢ²)
//
// Among equal votes, a precise observation wins over a coarse one, and otherwise the earlier one.
// All gains must be positive.

#include "core/align/gain_pool.h"

#include <algorithm>
#include <cmath>

#include "core/align/gain_fit.h"

namespace quantscope::align {
namespace {

/// The rounding of float32, which keeps an exact observation's weight finite.
constexpr float kLeastDeviation = 1e-7F;
/// A fit that is worse than this may be wrong by any factor.
constexpr float kMostDeviation = 0.25F;

GainEstimate combined(std::span<const GainEstimate> observations) {
  float chosen = 1;
  ptrdiff_t most_votes = 0;
  for (const GainEstimate& each : observations) {
    const auto votes = std::ranges::count_if(
        observations, [&](const GainEstimate& other) { return supports(other, each.gain); });
    if (votes > most_votes) chosen = each.gain;
    most_votes = std::max(most_votes, votes);
    if (2 * most_votes > std::ssize(observations)) break;
  }
  double sum = 0;
  double weights = 0;
  for (const GainEstimate& each : observations) {
    if (!supports(each, chosen)) continue;
    const double deviation = std::max(each.deviation, kLeastDeviation);
    sum += std::log(double{each.gain}) / (deviation * deviation);
    weights += 1 / (deviation * deviation);
  }
  return {static_cast<float>(std::exp(sum / weights)), static_cast<float>(1 / std::sqrt(weights))};
}

}  // namespace

bool supports(GainEstimate observation, float gain) {
  return std::abs(std::log(gain / observation.gain)) <= 2 * kSameFactor + 3 * observation.deviation;
}

GainPool::Id GainPool::add() {
  entries_.push_back({.parent = entries_.size(), .estimate = {1, INFINITY}});
  return entries_.size() - 1;
}

void GainPool::observe(Id id, GainEstimate observation) {
  const bool is_usable = observation.gain > 0 && std::isnormal(observation.gain) &&
                         observation.deviation <= kMostDeviation;
  if (root(id) == kOne || !is_usable) return;
  Entry& entry = entries_[root(id)];
  const auto coarseness = [](const GainEstimate& each) {
    return std::max(each.deviation, kSameFactor);
  };
  entry.observations.insert(
      std::ranges::upper_bound(entry.observations, coarseness(observation), {}, coarseness),
      observation);
  entry.estimate = combined(entry.observations);
}

void GainPool::unite(Id a, Id b) {
  const auto [first, second] = std::minmax({root(a), root(b)});
  if (first == second) return;
  entries_[second].parent = first;
  for (const GainEstimate& each : entries_[second].observations) observe(first, each);
  entries_[second].observations = {};
}

Factors GainPool::gains(std::span<const Id> ids) const {
  std::vector<float> values;
  for (const Id id : ids) values.push_back(estimate(id).gain);
  return Factors(std::move(values));
}

GainPool::Id GainPool::root(Id id) const {
  while (entries_[id].parent != id) id = entries_[id].parent;
  return id;
}

}  // namespace quantscope::align
