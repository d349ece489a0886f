// A layer with one operand that is not constant multiplies each channel by: c for Mul, 1 / c for
// Div, γ / √(variance + ε) for BatchNormalization, and γ for other normalizations. Only a constant
// with at most one axis longer than 1 counts.

#include "core/align/channel_factors.h"

#include <cmath>

#include "core/graph/operators.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::align {
namespace {

template <typename Combine>
Factors combine(const Factors& a, const Factors& b, Combine combine_two) {
  const size_t count = std::max(a.values().size(), b.values().size());
  if (!a.fits(count) || !b.fits(count)) return {};
  std::vector<float> values;
  for (size_t i = 0; i < count; ++i) {
    const float value = combine_two(a[i], b[i]);
    values.push_back(std::isfinite(value) ? value : 1);
  }
  return Factors(std::move(values));
}

Factors operand(const ProbedModel& model, const Node& node, size_t index) {
  const std::optional<Weight> weight = model.weights().read(node.input(index));
  if (!weight) return {};
  return is_vector(weight->stored.shape()) ? Factors(to_vector<float>(weight->values()))
                                           : Factors();
}

Factors factors_of(const ProbedModel& model, const Layer& layer) {
  if (layer.is_input() || layer.inputs.size() != 1) return {};
  const Node& node = layer.head();
  if (node.op_type == "Mul") return operand(model, node, 0) * operand(model, node, 1);
  if (node.op_type == "Div") return Factors() / operand(model, node, 1);
  if (node.op_type == "BatchNormalization") {
    std::vector<float> deviations = operand(model, node, 4).values();
    for (float& each : deviations) each = std::sqrt(each + node.get("epsilon", 1e-5F));
    return operand(model, node, 1) / Factors(std::move(deviations));
  }
  return node.op_type.ends_with("Normalization") ? operand(model, node, 1) : Factors();
}

}  // namespace

std::optional<Range> Factors::range() const {
  if (empty()) return std::nullopt;
  const auto [least, greatest] = std::ranges::minmax(values_);
  return Range{least, greatest};
}

bool Factors::close_to(const Factors& other, float tolerance) const {
  const size_t count = std::max(values_.size(), other.values_.size());
  return fits(count) && other.fits(count) &&
         std::ranges::all_of((*this / other).values(),
                             [&](float ratio) { return std::abs(ratio - 1) <= tolerance; });
}

Factors operator*(const Factors& a, const Factors& b) { return combine(a, b, std::multiplies()); }
Factors operator/(const Factors& a, const Factors& b) { return combine(a, b, std::divides()); }

bool is_vector(const Shape& shape) { return std::ranges::count(shape, 1) + 1 >= std::ssize(shape); }

Factors constant_factors(const ProbedModel& model, std::span<const size_t> layers) {
  Factors product;
  for (const size_t layer : layers) product = product * factors_of(model, model.layers()[layer]);
  return product;
}

Tensor scale_channels(const Tensor& tensor, size_t axis, const Factors& factors) {
  Tensor floats = convert(tensor, ElementType::float32);
  const auto layout = ChannelLayout::around(tensor.shape(), axis);
  if (factors.empty() || !factors.fits(layout.channels)) return floats;
  Tensor result = Tensor::allocate(ElementType::float32, tensor.shape());
  const float* from = floats.values<float>().data();
  float* to = result.writable<float>().data();
  layout.for_each_run([&](size_t channel, size_t offset) {
    const float factor = factors[channel];
    for (size_t i = offset; i < offset + layout.inner; ++i) to[i] = from[i] * factor;
  });
  return result;
}

}  // namespace quantscope::align
