// For each channel, gain = Σ w·x·y / Σ w·x², where x is expected and y is the device's. The weight
// w = 1 / (1 + (residual / spread)²) is updated a few times.
//
// Both tensors must have one shape. Zeros and clipped elements are left out.

#include "core/dumps/match/channel_gains.h"

#include <algorithm>
#include <cmath>

#include "core/dumps/match/thresholds.h"
#include "core/stats/median.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::dumps {
namespace {

struct GainPoint {
  double expected;
  double device;
};

/// Through the origin, by least squares in which points far off the line weigh little.
double slope_of(const std::vector<GainPoint>& points, double unit) {
  double slope = 0;
  double spread = std::numeric_limits<double>::infinity();
  std::vector<double> offs(points.size());
  for (int round = 0; round < kGainRefinements && !points.empty(); ++round) {
    double xx = 0;
    double xy = 0;
    for (const auto& [x, y] : points) {
      const double off = (y - slope * x) / spread;
      xx += x * x / (1 + off * off);
      xy += x * y / (1 + off * off);
    }
    slope = xy / xx;
    std::ranges::transform(points, offs.begin(), [&](const GainPoint& point) {
      return std::abs(point.device - slope * point.expected);
    });
    spread = std::max(1.5 * unit, 2 * median_of(offs));
  }
  return slope;
}

}  // namespace

Tensor ChannelGains::to_device(const Tensor& values) const {
  return factors.empty() ? convert(values, ElementType::float32)
                         : align::scale_channels(values, axis, factors);
}

Tensor ChannelGains::to_model(const Tensor& values) const {
  return ChannelGains{axis, align::Factors() / factors}.to_device(values);
}

ChannelGains fit_channel_gains(const Tensor& expected, const Tensor& device, size_t axis,
                               const ValueGrid& grid) {
  const Tensor from = convert(expected, ElementType::float32);
  const Tensor to = convert(device, ElementType::float32);
  const auto layout = ChannelLayout::around(from.shape(), axis);
  const size_t count = layout.outer * layout.inner;
  std::vector<float> gains;
  std::vector<bool> is_zero;
  std::vector<GainPoint> points;
  for (size_t channel = 0; channel < layout.channels; ++channel) {
    points.clear();
    // An odd stride does not alias with rows.
    for (size_t i = 0; i < count; i += count / kMostPointsPerChannel | 1) {
      const size_t at =
          (i / layout.inner * layout.channels + channel) * layout.inner + i % layout.inner;
      const GainPoint point{from.values<float>()[at], to.values<float>()[at]};
      const double margin = grid.step / 2;
      const bool is_clipped =
          count > 1 && point.device != 0 &&
          (point.device < grid.low + margin || point.device > grid.high - margin);
      if (point.expected != 0 && !is_clipped && std::isfinite(point.expected + point.device))
        points.push_back(point);
    }
    gains.push_back(static_cast<float>(slope_of(points, grid.unit)));
    is_zero.push_back(!points.empty() && gains.back() == 0);
  }

  const auto is_unknown = [](float gain) { return !std::isnormal(gain) || gain < 0; };
  std::vector<float> known = gains;
  std::erase_if(known, is_unknown);
  if (known.empty()) return {axis};
  std::ranges::sort(known);
  for (size_t channel = 0; channel < gains.size(); ++channel) {
    // Zeros are right only if a gain near the smallest rounds the channel away.
    if (is_unknown(gains[channel]))
      gains[channel] = is_zero[channel] ? known.front() / 2 : known[known.size() / 2];
  }
  return {axis, align::Factors(std::move(gains))};
}

}  // namespace quantscope::dumps
