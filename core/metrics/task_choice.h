#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/graph/graph.h"
#include "core/samples/samples.h"

namespace quantscope::metrics {

/// How far the two sides agree on one sample, from 0 to 1. Both have their outputs under the
/// reference's names. Calls never overlap, but may come from any worker.
using MetricFunction =
    std::function<double(const TensorMap& reference, const TensorMap& candidate)>;

/// What the outputs are judged by. With neither a name nor a metric, the task is guessed.
struct TaskChoice {
  std::optional<Task> named;
  MetricFunction metric;
  std::vector<std::string> main_outputs;   ///< if there are none, all but the state and the caches
  std::vector<std::string> state_outputs;  ///< whose error shows in the others, a sample later
  /// For a speech model: adds the word error rate of an edited candidate to its outputs.
  std::function<void(const Model& candidate, const Samples& samples, Analysis& analysis)>
      transcribe;

  bool is_main(const std::string& output) const {
    if (!main_outputs.empty()) return std::ranges::count(main_outputs, output) > 0;
    return std::ranges::count(state_outputs, output) == 0;
  }
};

}  // namespace quantscope::metrics
