#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/alignment.h"
#include "core/align/channel_factors.h"
#include "core/graph/weight_matrix.h"

namespace quantscope::align {

/// A weight of each side, and how the candidate's lies against the reference's.
struct WeightPair {
  std::string reference_name;
  std::string candidate_name;
  Weight reference;
  Weight candidate;
  bool transposed = false;  ///< in its last two axes

  /// A tensor shaped like the one side's weight, shaped like the other's.
  Tensor as_reference(const Tensor& like_candidate) const;
  Tensor as_candidate(const Tensor& like_reference) const;
};

/// The trained weights of the reference's layers in a pair, in the order of their operands.
std::vector<std::string> trained_weights(const ProbedModel& model, std::span<const size_t> layers);

/// Nothing if either cannot be read, or their shapes do not correspond.
std::optional<WeightPair> pair_weights(const ProbedModel& reference, const ProbedModel& candidate,
                                       const LayerPair& layers, size_t index);

/// Of the weight that a layer's first node multiplies with, if it has one.
std::optional<WeightMatrix> weight_matrix_of(const Layer& layer, const Shape& weight_shape);

}  // namespace quantscope::align
