#pragma once

#include <optional>
#include <string>

#include "core/analysis/analysis.h"
#include "core/dumps/replay/deviation.h"

namespace quantscope::dumps {

/// Decides over all samples whether a step diverges.
class ReplayTally {
 public:
  /// `is_continuous` is false for indices and flags, of which a near tie may flip any one.
  void add(const Deviation& deviation, const ValueGrid& grid, std::optional<size_t> channel_axis,
           bool is_continuous);
  /// Nothing if no sample could be replayed.
  std::optional<Replay> result() const;

 private:
  uint64_t elements_ = 0;
  uint64_t unexplained_ = 0;
  double largest_ = 0;
  double excess_ = 0;
  bool has_plain_fault_ = false;
  double worst_share_ = 0;
  std::string fault_;  ///< in the sample with that share
};

}  // namespace quantscope::dumps
