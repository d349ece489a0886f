#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/calibrate/range_search.h"
#include "core/encodings/grid.h"
#include "core/graph/graph.h"
#include "core/targets/target.h"

namespace quantscope::quantize {

struct Scheme {
  Grid activations;
  Grid weights{.symmetric = true};
  bool per_tensor = false;                  ///< for weights
  const targets::Target* target = nullptr;  ///< which has the last word on every encoding
};

/// The target's nearest to codes of these types.
Scheme scheme_for(const targets::Target& target, ElementType activations, ElementType weights);

/// Some nodes with settings of their own. Here as below, a node goes by its first output.
struct Region {
  NameSet nodes;
  std::optional<int> precision_level;
  std::optional<calibrate::Method> method;
  std::optional<double> percentile;
};

struct QuantizeSettings {
  Scheme scheme;
  calibrate::RangeRule ranges;
  int precision_level = 0;
  int finetune_level = 1;
  NameSet float_nodes;
  std::vector<Region> regions;  ///< a later one overrules an earlier
};

}  // namespace quantscope::quantize
