#pragma once

#include <string>
#include <vector>

#include "core/graph/graph_index.h"

namespace quantscope::quantize {

/// A layer or RMS normalization: one operator, or the nodes into which exporters spell it out.
struct Normalization {
  std::string input;
  std::vector<const Node*> nodes;  ///< up to the division
};

std::vector<Normalization> find_normalizations(const GraphIndex& index);

}  // namespace quantscope::quantize
