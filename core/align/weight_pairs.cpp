#include "core/align/weight_pairs.h"

#include <numeric>

#include "core/graph/operators.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::align {
namespace {

Tensor swap_last_axes(const Tensor& tensor) {
  std::vector<int64_t> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 1], order[order.size() - 2]);
  return transpose(tensor, order);
}

bool reads_transposed(const Layer& layer) {
  return !layer.is_input() && layer.head().get<int64_t>("transB", 0) != 0;
}

}  // namespace

Tensor WeightPair::as_reference(const Tensor& like_candidate) const {
  return (transposed ? swap_last_axes(like_candidate) : like_candidate)
      .reshaped(reference.stored.shape());
}

Tensor WeightPair::as_candidate(const Tensor& like_reference) const {
  return (transposed ? swap_last_axes(like_reference) : like_reference)
      .reshaped(candidate.stored.shape());
}

std::vector<std::string> trained_weights(const ProbedModel& model, std::span<const size_t> layers) {
  std::vector<std::string> names;
  for (const size_t index : layers) {
    const Layer& layer = model.layers()[index];
    // The float operands of these are parameters such as limits and sizes, and are not trained.
    if (is_one_of(layer.kind(), {"Resize", "Relu", "Dropout", "Pad", "Pow", "NonMaxSuppression"})) {
      continue;
    }
    for (const std::string& name : layer.constants) {
      if (is_float(model.lifted().graph.element_type(name))) names.push_back(name);
    }
  }
  return names;
}

std::optional<WeightPair> pair_weights(const ProbedModel& reference, const ProbedModel& candidate,
                                       const LayerPair& layers, size_t index) {
  const std::vector<std::string> reference_names = trained_weights(reference, layers.reference);
  const std::vector<std::string> candidate_names = trained_weights(candidate, layers.candidate);
  if (index >= reference_names.size() || index >= candidate_names.size()) return std::nullopt;
  std::optional<Weight> a = reference.weights().read(reference_names[index]);
  std::optional<Weight> b = candidate.weights().read(candidate_names[index]);
  const auto has_values = [](const std::optional<Weight>& weight) {
    return weight && (weight->encoding || is_float(weight->stored.type()));
  };
  if (!has_values(a) || !has_values(b)) return std::nullopt;

  const Shape& shape = a->stored.shape();
  Shape swapped = b->stored.shape();
  if (swapped.size() >= 2) std::swap(swapped[swapped.size() - 1], swapped[swapped.size() - 2]);
  const bool straight = same_but_for_ones(shape, b->stored.shape());
  const bool told_so = index == 0 && reads_transposed(reference.layers()[layers.reference[0]]) !=
                                         reads_transposed(candidate.layers()[layers.candidate[0]]);
  const bool transposed = shape.size() >= 2 && shape == swapped && (told_so || !straight);
  if (!straight && !transposed) return std::nullopt;
  return WeightPair{reference.lifted().stored.at(reference_names[index]).name,
                    candidate.lifted().stored.at(candidate_names[index]).name, std::move(*a),
                    std::move(*b), transposed};
}

std::optional<WeightMatrix> weight_matrix_of(const Layer& layer, const Shape& weight_shape) {
  if (layer.constants.empty() || layer.head().input(1) != layer.constants[0]) return std::nullopt;
  return WeightMatrix::of(layer.head(), weight_shape);
}

}  // namespace quantscope::align
