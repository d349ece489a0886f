#pragma once

#include <string>

#include "core/graph/graph.h"

namespace quantscope::compare {

/// One layer as a model of its own, with what went in and what came out in one sample.
struct LayerCase {
  Model model;
  std::string sample_name;
  TensorMap inputs;  ///< the candidate's
  /// As numbers.
  Tensor reference;
  Tensor candidate;
};

/// What computes `output` from those of the `known` tensors that it needs, which alone are left.
Model model_of_case(Model model, const std::string& output, TensorMap& known);

}  // namespace quantscope::compare
