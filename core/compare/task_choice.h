#pragma once

#include <functional>
#include <optional>

#include "core/analysis/analysis.h"

namespace quantscope {

/// How far the two sides agree on one sample, from 0 to 1. Both have their outputs under the
/// reference's names. Calls never overlap, but may come from any worker.
using Metric = std::function<double(const TensorMap& reference, const TensorMap& candidate)>;

/// What `agreement` measures. With neither member, the task is guessed.
struct TaskChoice {
  std::optional<Task> named;
  Metric metric;
};

}  // namespace quantscope
