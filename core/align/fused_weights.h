#pragma once

#include <string>
#include <vector>

#include "core/align/alignment.h"
#include "core/align/weight_pairs.h"

namespace quantscope::align {

/// A weight of a fused operator, for which the reference has layers of their own.
struct FusedWeight {
  struct Part {
    const Layer* layer;  ///< of the reference
    WeightPair weights;
  };

  std::string operand;      ///< as the candidate's layer reads it
  std::vector<Part> parts;  ///< side by side along its last axis

  /// The reference's parts, joined as the candidate has them.
  Tensor reference_values() const;
};

/// The encoded weights of the candidate's Attention or EmbedLayerNormalization in a pair, where the
/// reference has no such operator.
std::vector<FusedWeight> pair_fused_weights(const ProbedModel& reference,
                                            const ProbedModel& candidate,
                                            const Alignment& alignment, const LayerPair& layers);

}  // namespace quantscope::align
