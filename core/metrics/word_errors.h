#pragma once

#include <string>
#include <vector>

#include "core/analysis/language.h"
#include "core/stats/intervals.h"

namespace quantscope::metrics {

/// The word error rate of transcripts against the reference's: the fewest substitutions, deletions
/// and insertions, over the reference's words. Case and punctuation do not count.
class WordErrors {
 public:
  void add(const std::string& sample, const std::string& reference, const std::string& candidate);

  /// Nothing if the reference heard no word.
  std::optional<double> rate() const { return errors_.mean(); }
  Range interval() const;
  /// The longest runs of changed words first.
  const std::vector<Example>& examples() const { return runs_; }

 private:
  MeanTally errors_;
  MeanTally wrong_words_;  ///< at most all of a stretch, however many are inserted
  std::vector<Example> runs_;
};

}  // namespace quantscope::metrics
