#pragma once

#include <optional>

#include "core/align/rescaling.h"
#include "core/align/weight_pairs.h"

namespace quantscope::align {

/// Takes a weight, shaped like the reference's, from one side's scale to the other's.
class WeightScale {
 public:
  /// For the weight at `index` among those of a pair whose reference begins with `layer`.
  WeightScale(const Layer& layer, size_t index, const Shape& shape, const Rescaling& rescaling);

  std::optional<size_t> channel_axis(const Shape& shape) const;
  std::optional<Range> range() const {
    return outputs_.empty() ? inputs_.range() : outputs_.range();
  }

  Tensor to_candidate(const Tensor& weight) const { return scale(weight, outputs_, inputs_); }
  Tensor to_reference(const Tensor& weight) const {
    return scale(weight, Factors() / outputs_, Factors() / inputs_);
  }

 private:
  Tensor scale(const Tensor& weight, const Factors& outputs, const Factors& inputs) const;

  std::optional<WeightMatrix> matrix_;
  Factors outputs_;
  Factors inputs_;
};

/// Whether folding has mixed the pair's biases and a normalization's parameters into values that
/// the two sides do not share.
bool is_folded(const ProbedModel& reference, const ProbedModel& candidate, const LayerPair& layers);

}  // namespace quantscope::align
