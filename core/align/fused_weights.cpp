// ONNX Runtime's optimizer makes one Attention of the products for queries, keys and values, and
// one EmbedLayerNormalization of the embedding tables. The layers that went into such an operator
// have no pair, so their weights are found by their values.

#include "core/align/fused_weights.h"

#include <algorithm>
#include <set>

#include "core/graph/operators.h"
#include "core/stats/tensor_errors.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::align {
namespace {

/// Unrelated weights are near 0, and the coarsest rounding is above 0.8.
constexpr double kLeastCosine = 0.5;

/// The pair's own layers, and the unpaired ones that lead to them.
std::set<size_t> fused_layers(const ProbedModel& reference, const Alignment& alignment,
                              const LayerPair& layers) {
  std::vector<size_t> open = layers.reference;
  std::set<size_t> found(open.begin(), open.end());
  while (!open.empty()) {
    const Layer& layer = reference.layers()[open.back()];
    open.pop_back();
    for (const size_t input : layer.inputs) {
      if (!alignment.of_reference[input] && found.insert(input).second) open.push_back(input);
    }
  }
  return found;
}

/// `count` entries of the last axis.
Weight columns_of(const Weight& weight, int64_t first, int64_t count) {
  const Tensor whole = weight.values();
  const std::span<const float> values = whole.values<float>();
  Shape shape = whole.shape();
  const int64_t width = std::exchange(shape.back(), count);
  std::vector<float> part;
  for (int64_t row = 0; row < std::ssize(values); row += width)
    std::ranges::copy(values.subspan(row + first, count), std::back_inserter(part));
  Encoding encoding = weight.encoding.value();
  if (!encoding.per_tensor()) {
    for (std::vector<float>* numbers : {&encoding.scales, &encoding.zero_points})
      *numbers = {numbers->begin() + first, numbers->begin() + first + count};
  }
  return {nearest_codes(Tensor::of(shape, part), encoding), encoding, weight.narrowed_to};
}

std::optional<FusedWeight::Part> find_part(const ProbedModel& reference,
                                           const std::set<size_t>& layers, const std::string& name,
                                           const Weight& part) {
  std::optional<FusedWeight::Part> best;
  double highest = kLeastCosine;
  const Tensor values = part.values();
  for (const size_t layer : layers) {
    for (const std::string& operand : trained_weights(reference, {&layer, 1})) {
      std::optional<Weight> original = reference.weights().read(operand);
      if (!original || original->stored.shape() != values.shape()) continue;
      const double cosine = errors_between(original->values(), values).figures().cosine.value_or(0);
      if (!(cosine > highest)) continue;
      highest = cosine;
      best = {&reference.layers()[layer],
              {reference.lifted().stored.at(operand).name, name, std::move(*original), part}};
    }
  }
  return best;
}

}  // namespace

Tensor FusedWeight::reference_values() const {
  std::vector<Tensor> blocks;
  for (const Part& part : parts) blocks.push_back(part.weights.reference.values());
  Shape shape = blocks.front().shape();
  const size_t rows = blocks.front().size() / shape.back();
  std::vector<float> joined;
  for (size_t row = 0; row < rows; ++row) {
    for (const Tensor& block : blocks) {
      const size_t width = block.size() / rows;
      std::ranges::copy(block.values<float>().subspan(row * width, width),
                        std::back_inserter(joined));
    }
  }
  shape.back() = static_cast<int64_t>(joined.size() / rows);
  return Tensor::of(shape, joined);
}

std::vector<FusedWeight> pair_fused_weights(const ProbedModel& reference,
                                            const ProbedModel& candidate,
                                            const Alignment& alignment, const LayerPair& layers) {
  const Layer& fused = candidate.layers()[layers.candidate[0]];
  if (!is_one_of(fused.op_type(), {"Attention", "EmbedLayerNormalization"}) ||
      fused.op_type() == reference.layers()[layers.reference[0]].op_type())
    return {};
  const std::set<size_t> originals = fused_layers(reference, alignment, layers);
  std::vector<FusedWeight> found;
  for (const std::string& operand : fused.constants) {
    const std::optional<Weight> weight = candidate.weights().read(operand);
    if (!weight || !weight->encoding || weight->stored.size() == 0 || weight->stored.rank() == 0)
      continue;
    const int64_t width = weight->stored.shape().back();
    if (!weight->encoding->per_tensor() && std::ssize(weight->encoding->scales) != width) continue;
    const int64_t count = fused.op_type() == "Attention" ? 3 : 1;
    FusedWeight own{operand};
    for (int64_t i = 0; i < count && width % count == 0; ++i) {
      if (auto part = find_part(reference, originals, candidate.lifted().stored.at(operand).name,
                                columns_of(*weight, i * width / count, width / count)))
        own.parts.push_back(std::move(*part));
    }
    if (std::ssize(own.parts) == count) found.push_back(std::move(own));
  }
  return found;
}

}  // namespace quantscope::align
