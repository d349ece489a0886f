#include "core/encodings/grid.h"

#include <cmath>
#include <functional>
#include <numeric>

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

/// To even, for magnitudes below 2²². Unlike `rint`, it is no call on a baseline x86.
float nearest_whole(float value) { return (value + 0x1.8p23F) - 0x1.8p23F; }

}  // namespace

Encoding encoding_for(Range range, const Grid& grid) {
  if (grid.drops_sign && range.min >= 0) {
    return encoding_for(range, {integer_type(false, bits_of(grid.type)), false, grid.power_of_two});
  }
  const double low = std::min(range.min, 0.0);
  const double high = std::max(range.max, 0.0);
  const double middle = middle_of(grid.codes());
  const double top = grid.half_range ? (grid.steps() + 1) / 4 : grid.codes().max - middle;
  double scale = grid.symmetric ? std::max(-low, high) / top : (high - low) / grid.steps();
  // Nothing but zeros: any scale holds them.
  scale = scale == 0 ? 1 : std::max(scale, kSmallestScale);
  if (grid.power_of_two) scale = std::exp2(std::ceil(std::log2(scale)));
  const double zero_point =
      grid.symmetric ? middle : grid.codes().min - std::nearbyint(low / scale);
  return {.type = grid.type,
          .scales = {static_cast<float>(scale)},
          .zero_points = {static_cast<float>(zero_point)},
          .spare = grid.spare};
}

Range reach_of(const Encoding& encoding) {
  return {(encoding.codes().min - encoding.zero_points[0]) * encoding.scales[0],
          (encoding.codes().max - encoding.zero_points[0]) * encoding.scales[0]};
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

  Encoding encoding{
      .type = grid.type, .axis = static_cast<int64_t>(axis.value_or(1)), .spare = grid.spare};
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

// It tries a few scales that clip more and more. A symmetric block has one code more below its
// middle than above, and a negative scale gives that side to the block's largest value.
BlockFit fit_block(std::span<const float> values, std::span<const float> importance,
                   const Grid& grid, bool may_be_negative) {
  const auto [least, most] = std::ranges::minmax(values);
  const auto lowest = static_cast<float>(grid.codes().min);
  const auto highest = static_cast<float>(grid.codes().max);
  const auto middle = static_cast<float>(middle_of(grid.codes()));
  const float low = std::min(least, 0.0F);
  const float high = std::max(most, 0.0F);
  const float centred = may_be_negative
                            ? (most > -least ? most : least) / (lowest - middle)
                            : std::max(most / (highest - middle), least / (lowest - middle));
  const float whole = grid.symmetric ? centred : (high - low) / (highest - lowest);
  BlockFit best{1, middle};
  if (!std::isnormal(whole)) return best;
  float least_error = INFINITY;
  const auto attempt = [&](float scale, float zero_point) {
    const auto weighted_error = [=, inverse = 1 / scale](float value, float weight) {
      const float code =
          std::min(std::max(value * inverse, lowest - zero_point), highest - zero_point);
      const float miss = value - scale * nearest_whole(code);
      return weight * miss * miss;
    };
    const float error = std::transform_reduce(values.begin(), values.end(), importance.begin(),
                                              0.0F, std::plus(), weighted_error);
    if (error >= least_error) return;
    least_error = error;
    best = {scale, zero_point};
  };
  // With 8 bits, clipping never pays.
  const int trials = bits_of(grid.type) < 8 ? 9 : 1;
  for (int trial = 0; trial < trials; ++trial) {
    const float scale = whole * (trials == 1 ? 1 : 1.03F - 0.03F * static_cast<float>(trial));
    if (grid.symmetric) {
      attempt(scale, middle);
      continue;
    }
    // The two zero points that come nearest to centring the block among the codes.
    const float below = std::floor((lowest + highest - (low + high) / scale) / 2);
    attempt(scale, std::clamp(below, lowest, highest));
    attempt(scale, std::clamp(below + 1, lowest, highest));
  }
  return best;
}

Encoding block_encoding_for(const Tensor& constant, size_t axis, int64_t block_size,
                            const Grid& grid, bool may_be_negative) {
  Encoding encoding{.type = grid.type,
                    .axis = static_cast<int64_t>(axis),
                    .block_size = block_size,
                    .spare = grid.spare};
  const auto layout = ChannelLayout::around(constant.shape(), axis);
  const std::span<const float> values = constant.values<float>();
  const auto size = static_cast<size_t>(block_size);
  std::vector<float> block;
  const std::vector<float> alike(std::min(size, layout.channels), 1);
  for (size_t outer = 0; outer < layout.outer; ++outer) {
    for (size_t first = 0; first < layout.channels; first += size) {
      block.resize(std::min(size, layout.channels - first));
      for (size_t inner = 0; inner < layout.inner; ++inner) {
        for (size_t i = 0; i < block.size(); ++i)
          block[i] = values[(outer * layout.channels + first + i) * layout.inner + inner];
        const auto [scale, zero_point] = fit_block(block, alike, grid, may_be_negative);
        encoding.scales.push_back(scale);
        encoding.zero_points.push_back(zero_point);
      }
    }
  }
  return encoding;
}

std::vector<RowGrid> row_grids(const Encoding& encoding, size_t rows, const Grid& grid) {
  // Some integer kernels take no −128 among symmetric weights.
  const double lowest = std::max(
      grid.codes().min, lowest_of(grid.type) + (grid.symmetric && bits_of(grid.type) >= 8 ? 1 : 0));
  const float most = grid.half_range ? static_cast<float>(grid.steps() + 1) / 4 : INFINITY;
  std::vector<RowGrid> grids;
  for (size_t row = 0; row < rows; ++row) {
    const size_t entry = encoding.per_tensor() ? 0 : row;
    const float zero_point = encoding.zero_points[entry];
    grids.push_back({encoding.scales[entry],
                     std::max(static_cast<float>(lowest) - zero_point, -most),
                     std::min(static_cast<float>(grid.codes().max) - zero_point, most)});
  }
  return grids;
}

}  // namespace quantscope::inline encodings
