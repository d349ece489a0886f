#include "core/encodings/grid.h"

#include <cmath>

#include "core/tensor/layout.h"

namespace quantscope::inline encodings {
namespace {

/// The product of two such scales is still a normal float.
constexpr double kSmallestScale = 0x1p-60;

/// The part of `whole` with the least Σ abs(error)^2.5. The exponent is above 2 because the largest
/// weights matter more than their squared error says.
Range clipped_range(std::span<const float> values, Range whole, const Grid& grid) {
  Range best = whole;
  double least = INFINITY;
  const Tensor tensor = Tensor::of<float>({std::ssize(values)}, {values.begin(), values.end()});
  for (int step = 0; step < 24; ++step) {
    const double share = std::exp2(-step / 12.0);
    const Range range{whole.min * share, whole.max * share};
    const Tensor rounded = rounded_to_codes(tensor, encoding_for(range, grid));
    const std::span<const float> near = rounded.values<float>();
    double error = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const float miss = std::abs(near[i] - values[i]);
      error += miss * miss * std::sqrt(miss);
    }
    if (error >= least) continue;
    least = error;
    best = range;
  }
  return best;
}

}  // namespace

Encoding encoding_for(Range range, const Grid& grid) {
  if (grid.drops_sign && range.min >= 0) {
    return encoding_for(range, {integer_type(false, bits_of(grid.type)), false, grid.power_of_two});
  }
  const double low = std::min(range.min, 0.0);
  const double high = std::max(range.max, 0.0);
  const double middle = (lowest_of(grid.type) + highest_of(grid.type) + 1) / 2;
  const double top = grid.half_range ? (grid.steps() + 1) / 4 : highest_of(grid.type) - middle;
  double scale = grid.symmetric ? std::max(-low, high) / top : (high - low) / grid.steps();
  // Nothing but zeros: any scale holds them.
  scale = scale == 0 ? 1 : std::max(scale, kSmallestScale);
  if (grid.power_of_two) scale = std::exp2(std::ceil(std::log2(scale)));
  const double zero_point =
      grid.symmetric ? middle : lowest_of(grid.type) - std::nearbyint(low / scale);
  return {grid.type, {static_cast<float>(scale)}, {static_cast<float>(zero_point)}};
}

Range reach_of(const Encoding& encoding) {
  return {(lowest_of(encoding.type) - encoding.zero_points[0]) * encoding.scales[0],
          (highest_of(encoding.type) - encoding.zero_points[0]) * encoding.scales[0]};
}

Encoding encoding_for(const Tensor& constant, std::optional<size_t> axis, const Grid& grid,
                      bool may_clip) {
  // All channels have one type.
  if (grid.drops_sign)
    return encoding_for(constant, axis, {grid.type, grid.symmetric, grid.power_of_two}, may_clip);
  const auto layout = ChannelLayout::around(constant.shape(), axis);
  const std::span<const float> values = constant.values<float>();
  std::vector<Range> ranges(layout.channels);
  std::vector<std::vector<float>> channels(may_clip ? layout.channels : 0);
  layout.for_each_run([&](size_t channel, size_t offset) {
    Range& range = ranges[channel];
    for (const float value : values.subspan(offset, layout.inner)) {
      range = {std::min<double>(range.min, value), std::max<double>(range.max, value)};
      if (may_clip) channels[channel].push_back(value);
    }
  });

  Encoding encoding{.type = grid.type, .axis = static_cast<int64_t>(axis.value_or(1))};
  // A channel of zeros takes the tensor's own order of scale, which keeps its bias precise.
  const auto size = [](Range range) { return std::max(-range.min, range.max); };
  const Range widest = ranges.empty() ? Range() : std::ranges::max(ranges, {}, size);
  for (size_t channel = 0; channel < layout.channels; ++channel) {
    Range range = size(ranges[channel]) > 0 ? ranges[channel] : widest;
    if (may_clip) range = clipped_range(channels[channel], range, grid);
    const Encoding own = encoding_for(range, grid);
    encoding.scales.push_back(own.scales[0]);
    encoding.zero_points.push_back(own.zero_points[0]);
  }
  return encoding;
}

std::vector<RowGrid> row_grids(const Encoding& encoding, size_t rows, const Grid& grid) {
  // Some integer kernels take no −128 among symmetric weights.
  const double lowest = lowest_of(grid.type) + (grid.symmetric && bits_of(grid.type) >= 8 ? 1 : 0);
  const float most = grid.half_range ? static_cast<float>(grid.steps() + 1) / 4 : INFINITY;
  std::vector<RowGrid> grids;
  for (size_t row = 0; row < rows; ++row) {
    const size_t entry = encoding.per_tensor() ? 0 : row;
    const float zero_point = encoding.zero_points[entry];
    grids.push_back({encoding.scales[entry],
                     std::max(static_cast<float>(lowest) - zero_point, -most),
                     std::min(static_cast<float>(highest_of(grid.type)) - zero_point, most)});
  }
  return grids;
}

}  // namespace quantscope::inline encodings
