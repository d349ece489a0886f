#include "core/kernels/saturation_meter.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/operators.h"
#include "core/kernels/chip.h"
#include "core/kernels/integer_layer.h"
#include "core/kernels/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::kernels {

namespace {

/// For normally distributed values, a range of ±4σ is this many times their mean magnitude.
constexpr double kRangeOverMagnitude = 10;

/// Integer codes are returned unchanged. Floats are divided by the scale that an 8-bit quantizer
/// would choose for `exact`.
std::vector<int32_t> in_codes(const Tensor& result, const Tensor& exact) {
  if (result.type() != ElementType::float32) return to_vector<int32_t>(result);
  double total = 0;
  for (const float value : exact.values<float>()) total += std::abs(value);
  const double step = kRangeOverMagnitude * total / static_cast<double>(exact.size()) / UINT8_MAX;
  std::vector<int32_t> codes;
  for (const float value : result.values<float>())
    codes.push_back(step > 0 ? static_cast<int32_t>(std::clamp(value / step, -1e6, 1e6)) : 0);
  return codes;
}

/// A depthwise convolution has no neighbouring channels to add.
bool adds_pairs(const IntegerLayer& layer) {
  if (!layer.node.is("Conv")) return multiplies_matrices(layer.node.op_type);
  const Shape& shape = layer.operands[1].constant.value().shape();
  return shape[1] > 1 || shape[0] == 1 || shape[0] != layer.node.get<int64_t>("group", 1);
}

}  // namespace

Kernels SaturationMeter::kernels_for(const Graph& graph) const {
  const GraphIndex index(graph);
  const ByName<Encoding> encodings = find_encodings(index);
  Kernels kernels;
  for (const auto& [result, saturating] : Chip({.saturates_pairs = true}).kernels_for(graph)) {
    const Node& writer = *index.producer(result);
    const std::optional<IntegerLayer> layer = writer.is("QuantizeLinear")
                                                  ? layer_before(writer, index, encodings)
                                                  : product_in_float(writer, index, encodings);
    if (!layer || !adds_pairs(*layer)) continue;
    const auto compute = [this, name = layer->node.name,
                          exactly = kernel_for(*layer, {}).value().compute,
                          saturated = saturating.compute](std::span<const Tensor> inputs) {
      Tensor exact = exactly(inputs);
      add(name, exact, saturated(inputs));
      return exact;
    };
    kernels.emplace(result, Kernel{saturating.inputs, compute});
  }
  return kernels;
}

void SaturationMeter::add(const std::string& node, const Tensor& exact,
                          const Tensor& saturated) const {
  const std::vector<int32_t> first = in_codes(exact, exact);
  const std::vector<int32_t> second = in_codes(saturated, exact);
  const uint64_t squares = std::transform_reduce(
      first.begin(), first.end(), second.begin(), uint64_t{0}, std::plus(),
      [](int64_t a, int64_t b) { return static_cast<uint64_t>((a - b) * (a - b)); });
  const std::scoped_lock lock(mutex_);
  sums_[node].squares += squares;
  sums_[node].count += first.size();
}

ByName<double> SaturationMeter::noise() const {
  ByName<double> noise;
  for (const auto& [node, sums] : sums_) {
    if (sums.count > 0)
      noise[node] = static_cast<double>(sums.squares) / static_cast<double>(sums.count);
  }
  return noise;
}

}  // namespace quantscope::kernels
