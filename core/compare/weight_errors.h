#pragma once

#include <vector>

#include "core/align/rescaling.h"
#include "core/analysis/analysis.h"

namespace quantscope {

struct WeightErrors {
  std::vector<WeightResult> results;
  std::vector<Unmatched> unmatched;
};

/// The error of the weights of one pair of layers.
WeightErrors measure_weights(const ProbedModel& reference, const ProbedModel& candidate,
                             const LayerPair& layers, const Rescaling& rescaling);

}  // namespace quantscope
