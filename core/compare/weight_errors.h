#pragma once

#include <vector>

#include "core/align/model_pair.h"
#include "core/analysis/analysis.h"

namespace quantscope::compare {

struct WeightErrors {
  std::vector<WeightResult> results;
  std::vector<Unmatched> unmatched;
};

/// The error of the weights of one pair of layers.
WeightErrors measure_weights(const align::ModelPair& models, size_t at);

}  // namespace quantscope::compare
