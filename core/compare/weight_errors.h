#pragma once

#include <vector>

#include "core/align/rescaling.h"
#include "core/analysis/analysis.h"

namespace quantscope::compare {

struct WeightErrors {
  std::vector<WeightResult> results;
  std::vector<Unmatched> unmatched;
};

/// The error of the weights of one pair of layers.
WeightErrors measure_weights(const align::ProbedModel& reference,
                             const align::ProbedModel& candidate, const align::LayerPair& layers,
                             const align::Rescaling& rescaling);

}  // namespace quantscope::compare
