#pragma once

#include <string>

#include "core/graph/graph.h"

namespace quantscope {

/// One layer as a model of its own, with what went in and what came out in one sample.
struct LayerCase {
  Model model;
  std::string sample_name;
  TensorMap inputs;  ///< the candidate's
  /// As numbers.
  Tensor reference;
  Tensor candidate;
};

}  // namespace quantscope
