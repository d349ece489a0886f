#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope::metrics {

/// How far the two sides agree on one sample, from 0 to 1. Both have their outputs under the
/// reference's names. Calls never overlap, but may come from any worker.
using MetricFunction =
    std::function<double(const TensorMap& reference, const TensorMap& candidate)>;

/// What the outputs are judged by. With neither a name nor a metric, the task is guessed.
struct TaskChoice {
  std::optional<Task> named;
  MetricFunction metric;
  std::vector<std::string> main_outputs;   ///< if there are none, all but the state
  std::vector<std::string> state_outputs;  ///< whose error shows in the others, a sample later
};

}  // namespace quantscope::metrics
