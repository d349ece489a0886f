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

/// What a model is quantized to. Each keeps more in float than the one before.
enum class Format : uint8_t { static_integers, dynamic, float16, float32 };

/// Which of the most sensitive layers of a static model stay in float.
struct FloatBudget {
  double share_of_noise = 0;  ///< they cause this much of the noise at the outputs
  size_t one_in = 1;          ///< but are no more than one in so many layers
};

/// Some nodes with settings of their own. Here as below, a node goes by its first output.
struct Region {
  NameSet nodes;
  std::optional<FloatBudget> float_budget;
  std::optional<calibrate::Method> method;
  std::optional<double> percentile;
};

struct QuantizeSettings {
  Scheme scheme;
  calibrate::RangeRule ranges;
  Format format = Format::static_integers;
  FloatBudget float_budget;
  int finetune_level = 1;
  NameSet float_nodes;
  std::vector<Region> regions;  ///< a later one overrules an earlier
};

}  // namespace quantscope::quantize
