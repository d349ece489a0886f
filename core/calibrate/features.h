#pragma once

#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/samples/sample_set.h"

namespace quantscope::calibrate {

/// What samples showed of each index along a tensor's last axis.
struct Features {
  std::vector<float> lowest;   ///< at most 0
  std::vector<float> highest;  ///< at least 0
  std::vector<double> sums;
  std::vector<double> squares;
  double rows = 0;

  double variance(size_t feature) const;
};

/// One pass of the samples through the model. `tensors` are float32, in graph order, and of a fixed
/// size along their last axis. Padding and values that are not finite do not count.
ByName<Features> observe_features(const Model& model, const std::vector<std::string>& tensors,
                                  const SampleSet& samples, const Host& host);

}  // namespace quantscope::calibrate
