#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/align/channel_factors.h"

namespace quantscope::align {

struct GainEstimate {
  float gain = 1;
  float deviation = 0;  ///< as a share of the gain
};

/// Unknown gains, each estimated from all the weights and biases that show it. Channels that must
/// have the same gain, such as those along a residual stream, share one entry.
class GainPool {
 public:
  using Id = size_t;
  /// The entry for channels that are not rescaled. It stays at 1.
  static constexpr Id kOne = 0;

  /// A new entry. It is 1, with an infinite deviation, until something is observed.
  Id add();
  void observe(Id id, GainEstimate observation);
  /// Makes them one entry, with the observations of both.
  void unite(Id a, Id b);

  GainEstimate estimate(Id id) const { return entries_[root(id)].estimate; }
  Factors gains(std::span<const Id> ids) const;

 private:
  struct Entry {
    Id parent = kOne;
    std::vector<GainEstimate> observations;  ///< the most precise first
    GainEstimate estimate;
  };

  Id root(Id id) const;

  std::vector<Entry> entries_ = {Entry()};
};

/// Whether the observation is compatible with that gain.
bool supports(GainEstimate observation, float gain);

}  // namespace quantscope::align
