#include "core/samples/arrays/raw_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/samples/images/image_layout.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline samples {
namespace {

/// The sum of the differences between neighbouring pixels, across and down.
double roughness(const Tensor& sample, const ImageLayout& layout) {
  const std::vector<float> values = to_vector<float>(sample);
  const auto across = static_cast<size_t>(layout.channels_last ? layout.channels : 1);
  const size_t down = across * static_cast<size_t>(layout.width);
  double sum = 0;
  for (size_t i = 0; i + down < values.size(); ++i) {
    sum += std::abs(values[i + across] - values[i]) + std::abs(values[i + down] - values[i]);
  }
  return sum;
}

}  // namespace

bool is_channels_last(const InputSpec& input) {
  const std::optional<ImageLayout> layout = image_layout(input);
  return layout && layout->channels_last;
}

Tensor from_other_order(const Tensor& sample, const InputSpec& input) {
  const bool last = is_channels_last(input);
  Shape stored = sample.shape();
  std::rotate(stored.end() - 3, stored.end() - (last ? 1 : 2), stored.end());
  Shape order(stored.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.end() - 3, order.end() - (last ? 2 : 1), order.end());
  return transpose(sample.reshaped(stored), order);
}

bool shows_other_order(std::span<const Tensor> samples, const InputSpec& input) {
  // Noise gives 1. Below this size, chance can make it differ as much as a photo does.
  constexpr double kMostRatio = 0.8;
  constexpr int64_t kLeastSide = 8;
  double own = 0;
  double other = 0;
  for (const Tensor& sample : samples) {
    const std::optional<ImageLayout> layout = image_layout({.shape = sample.shape()});
    if (!layout || layout->channels != 3 || std::min(layout->width, layout->height) < kLeastSide) {
      return false;
    }
    own += roughness(sample, *layout);
    other += roughness(from_other_order(sample, input), *layout);
  }
  return other < kMostRatio * own;
}

}  // namespace quantscope::inline samples
