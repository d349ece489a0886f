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
  int64_t block_size = 0;  ///< of a matrix product's weights, along its inputs; 0 for no blocks

  bool needs_codes_everywhere() const { return target && target->needs_codes_everywhere; }
};

/// The target's nearest to codes of these types.
Scheme scheme_for(const targets::Target& target, ElementType activations, ElementType weights);

/// What a model is quantized to. Each keeps more in float than the one before.
enum class Format : uint8_t { static_integers, dynamic, weights_only, float16, float32 };

/// Which activations of a static model are codes.
enum class Coverage : uint8_t {
  automatic,  ///< `products` for a transformer, and otherwise `all`
  products,   ///< those that the integer kernels of convolutions and matrix products need
  all,        ///< also the results of matrix products, and all that can compute on codes
};

/// What a weights-only model does with its embedding table and its last matrix product.
enum class Head : uint8_t { eight_bits, as_others, in_float };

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
  Coverage coverage = Coverage::all;
  Head head = Head::eight_bits;
  bool packs_blocks = false;  ///< it is a weights-only model with blocks, written as MatMulNBits
  std::optional<int64_t> accuracy_level;  ///< MatMulNBits's; without it, a step chooses
  FloatBudget float_budget;
  int finetune_level = 1;
  NameSet float_nodes;
  std::vector<Region> regions;  ///< a later one overrules an earlier
};

}  // namespace quantscope::quantize
