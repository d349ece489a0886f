#pragma once

#include "core/run/padding.h"
#include "core/search/evaluator.h"

namespace quantscope::search {

/// The error at a model's main outputs over some samples: by the figure of a language model or an
/// embedding, and otherwise by their values. Unlike an OutputTally, it is small enough to keep one
/// for each layer.
class OutputError {
 public:
  /// The criterion must outlive it.
  explicit OutputError(const Criterion& criterion);

  /// Both have the candidate's names. The filter is for the sample.
  void add(const Sample& sample, const Padding::Filter& real_part, const TensorMap& expected,
           const TensorMap& actual);
  /// Of the worst output. A task's figure is given as its `language_db`.
  std::optional<ErrorFigures> worst() const;

 private:
  const Criterion* criterion_;
  metrics::TaskChoice task_;
  metrics::Metrics metrics_;
  std::vector<ErrorSums> sums_;  ///< by output
};

/// Noise over signal. It is capped, so that a sum of impacts stays finite.
double noise_of(const std::optional<ErrorFigures>& impact);

}  // namespace quantscope::search
