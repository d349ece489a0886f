// With gains g on a layer's output and h on its input, the candidate's constant is the reference's
// times:
//
//   g[o] / h[i]  for a weight matrix          g      for a bias, or the term of an Add or Sub
//   g / h        for a factor or a scale      h / g  for a divisor        1  for PRelu's slope
//
// The rescaling must be that of the same pair. Factors that do not fit the shape are not applied.

#include "core/align/weight_scale.h"

#include "core/graph/operators.h"

namespace quantscope::align {

WeightScale::WeightScale(const Layer& layer, size_t index, const Shape& shape,
                         const Rescaling& rescaling)
    : matrix_(index == 0 ? weight_matrix_of(layer, shape) : std::nullopt) {
  if (matrix_) {
    const bool fits = rescaling.weight_outputs.fits(matrix_->outputs()) &&
                      rescaling.weight_inputs.fits(matrix_->inputs());
    if (fits) {
      outputs_ = rescaling.weight_outputs;
      inputs_ = rescaling.weight_inputs;
    }
  } else if (index > 0) {
    outputs_ = rescaling.gains;
  } else if (is_one_of(layer.kind(), {"Add", "Sub"})) {
    outputs_ = rescaling.weight_outputs;
  } else if (layer.kind() == "Div") {
    outputs_ = Factors() / (rescaling.weight_outputs * rescaling.weight_inputs);
  } else if (layer.kind() != "PRelu") {
    outputs_ = rescaling.weight_outputs * rescaling.weight_inputs;
  }
}

std::optional<size_t> WeightScale::channel_axis(const Shape& shape) const {
  if (matrix_) return matrix_->output_axis();
  return is_vector(shape) ? std::nullopt : std::optional(shape.size() - 1);
}

Tensor WeightScale::scale(const Tensor& weight, const Factors& outputs,
                          const Factors& inputs) const {
  if (matrix_) return matrix_->scale(weight, outputs, inputs);
  const Tensor flat = weight.reshaped({static_cast<int64_t>(weight.size())});
  return scale_channels(flat, 0, outputs).reshaped(weight.shape());
}

bool is_folded(const ProbedModel& reference, const ProbedModel& candidate,
               const LayerPair& layers) {
  const auto multiplies_later = [](const ProbedModel& model, std::span<const size_t> chain) {
    return !constant_factors(model, chain.subspan(1)).empty();
  };
  return multiplies_later(reference, layers.reference) ||
         multiplies_later(candidate, layers.candidate) ||
         (layers.reference.size() != layers.candidate.size() &&
          trained_weights(reference, layers.reference).size() !=
              trained_weights(candidate, layers.candidate).size());
}

}  // namespace quantscope::align
