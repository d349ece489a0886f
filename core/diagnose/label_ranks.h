#pragma once

#include <span>
#include <vector>

#include "core/run/tap.h"

namespace quantscope::diagnose {

/// Where a classifier ranks each sample's label, from 1. That shows more than the top class alone.
class LabelRanks {
 public:
  /// Runs those samples. The tap's one tensor holds the scores.
  void add(const Tap& tap, const Samples& samples, std::span<const size_t> indices,
           const Host& host);

  size_t size() const { return ranks_.size(); }
  double accuracy() const;
  /// The sum of the ranks' logarithms.
  double loss() const;
  /// By a sign test on the same samples, with so many standard deviations to spare.
  bool beats(const LabelRanks& other, double deviations) const;

 private:
  std::vector<size_t> ranks_;  ///< 0 where the label is no class of the model
};

}  // namespace quantscope::diagnose
