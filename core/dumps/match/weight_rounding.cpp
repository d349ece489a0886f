#include "core/dumps/match/weight_rounding.h"

#include <cmath>

#include "core/stats/error_sums.h"
#include "core/tensor/layout.h"

namespace quantscope::dumps {
namespace {

/// Replaces each value by `f(value, the extent of its channel and 0)`.
template <typename F>
Tensor by_channel(const Tensor& tensor, std::optional<size_t> axis, F f) {
  const auto layout = ChannelLayout::around(tensor.shape(), axis);
  const std::span<const float> values = tensor.values<float>();
  std::vector<Extent> extents(layout.channels, {0, 0});
  layout.for_each_run([&](size_t channel, size_t offset) {
    for (const float value : values.subspan(offset, layout.inner)) {
      extents[channel].include({value, value});
    }
  });
  Tensor result = Tensor::allocate(ElementType::float32, tensor.shape());
  const std::span<float> results = result.writable<float>();
  layout.for_each_run([&](size_t channel, size_t offset) {
    const Extent extent = extents[channel];
    for (size_t i = offset; i < offset + layout.inner; ++i) {
      results[i] = extent.min == extent.max ? values[i] : f(values[i], extent);
    }
  });
  return result;
}

float reach(Extent extent) { return std::max(-extent.min, extent.max); }

/// From −0.5 to 0.5, and the same with every standard library.
float rounding_error(std::mt19937& random) {
  return static_cast<float>(random() >> 8) * 0x1p-24F - 0.5F;
}

float on_grid(float value, float step) { return std::nearbyint(value / step) * step; }

Tensor rounded(const Tensor& values, size_t filter_axis, WeightRounding rounding) {
  const auto symmetric = [](float value, Extent all) { return on_grid(value, reach(all) / 127); };
  const auto asymmetric = [](float value, Extent all) {
    return on_grid(value, (all.max - all.min) / 255);
  };
  switch (rounding) {
    case WeightRounding::none: break;
    case WeightRounding::per_channel: return by_channel(values, filter_axis, symmetric);
    case WeightRounding::per_tensor: return by_channel(values, {}, symmetric);
    case WeightRounding::asymmetric_per_channel: return by_channel(values, filter_axis, asymmetric);
    case WeightRounding::asymmetric_per_tensor: return by_channel(values, {}, asymmetric);
    case WeightRounding::per_channel_128:
      return by_channel(values, filter_axis, [](float value, Extent all) {
        const float step = std::max(-all.min / 128, all.max / 127);
        return on_grid(value, step);
      });
    case WeightRounding::power_of_two:
      return by_channel(values, {}, [step = 0.0F](float value, Extent all) mutable {
        if (step == 0) step = std::exp2(std::ceil(std::log2(reach(all) / 127.5F)));
        return on_grid(value, step);
      });
  }
  return values;
}

}  // namespace

std::string_view describe(WeightRounding rounding) {
  switch (rounding) {
    case WeightRounding::none: break;
    case WeightRounding::per_channel:
    case WeightRounding::per_channel_128: return "symmetric, per channel";
    case WeightRounding::per_tensor: return "symmetric, per tensor";
    case WeightRounding::asymmetric_per_channel: return "asymmetric, per channel";
    case WeightRounding::asymmetric_per_tensor: return "asymmetric, per tensor";
    case WeightRounding::power_of_two: return "with a power of two per tensor";
  }
  return "as they are";
}

WeightEdit rounded_weights(WeightRounding rounding) {
  if (rounding == WeightRounding::none) return nullptr;
  return [rounding](const StepWeight& weight, const Tensor& values) {
    return weight.filter_axis ? rounded(values, *weight.filter_axis, rounding) : values;
  };
}

Tensor with_rounding_noise(const Tensor& values, std::optional<size_t> axis, float steps,
                           std::mt19937& random) {
  return by_channel(values, axis, [&](float value, Extent all) {
    return value + rounding_error(random) * reach(all) / steps;
  });
}

}  // namespace quantscope::dumps
