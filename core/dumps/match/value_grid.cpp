// Finds the step s for which every value is a whole multiple of s. It tries s = range / n, from the
// n of the smallest gap between two values up to 8 bits.
//
// 0 must lie on the grid, as it does for every encoding with a whole zero point.

#include "core/dumps/match/value_grid.h"

#include <cmath>

#include "core/dumps/match/code_fit.h"
#include "core/dumps/match/thresholds.h"
#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

double finest_unit(Extent extent) {
  const double range = double{extent.max} - extent.min;
  return range > 0 ? range * kFinestShare : 1;
}

bool lies_on(std::span<const float> values, double step, double slack = kGridSlack) {
  return std::ranges::all_of(values, [&](double value) {
    return std::abs(value / step - std::round(value / step)) < slack;
  });
}

/// `levels` are distinct, sorted and include 0, which every encoding can hold. `is_ample` says
/// that there are enough values for their smallest gap to be a step.
std::optional<double> common_step(const std::vector<float>& levels, bool is_ample) {
  const double range = double{levels.back()} - levels.front();
  double gap = range;
  for (size_t i = 1; i < levels.size(); ++i) gap = std::min(gap, double{levels[i]} - levels[i - 1]);
  const double exact = levels.size() > 3 ? kGridSlackOfFew : kGridSlackOfThree;
  for (double steps = std::ceil(range / gap - 0.5); steps < kMostGridSteps; ++steps) {
    const bool has_slack =
        levels.size() >= kFewestLevelsForSlack || (is_ample && steps < range / gap + 1);
    if (lies_on(levels, range / steps, has_slack ? kGridSlack : exact)) return range / steps;
  }
  return std::nullopt;
}

}  // namespace

Extent extent_of(const Tensor& tensor) {
  const Tensor floats = convert(tensor, ElementType::float32);
  Extent extent = sum_errors(floats.values<float>(), floats.values<float>()).reference;
  extent.include({0, 0});
  return extent;
}

ValueGrid grid_of(const Tensor& values, const Encoding& encoding) {
  const ValueToCode to_code = ValueToCode::of(encoding);
  const double unit = bits_of(encoding.type) > 8 ? finest_unit(extent_of(values)) : 0;
  return {.step = to_code.scale,
          .low = (to_code.low - to_code.zero_point) * to_code.scale,
          .high = (to_code.high - to_code.zero_point) * to_code.scale,
          .unit = std::max(to_code.scale, unit)};
}

ValueGrid find_grid(const Tensor& values, const std::optional<Encoding>& likely) {
  const Extent extent = extent_of(values);
  std::vector<float> levels = excerpt(values);
  const size_t seen = levels.size();
  levels.insert(levels.end(), {0, extent.min, extent.max});
  std::ranges::sort(levels);
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  if (likely && lies_on(levels, likely->scales[0])) {
    const ValueGrid grid = grid_of(values, *likely);
    if (extent.min > grid.low - grid.step && extent.max < grid.high + grid.step) return grid;
  }

  const bool is_ample = levels.size() > 4 || (levels.size() > 1 && seen > 4 * levels.size());
  const std::optional<double> step =
      is_ample || levels.size() > 2 ? common_step(levels, is_ample) : std::nullopt;
  if (!step) return {.unit = finest_unit(extent)};
  const double steps = (double{extent.max} - extent.min) / *step;
  ValueGrid grid{.step = *step, .unit = steps < kFewestGridSteps ? *step / 4 : *step};
  if (steps > kStepsToShowLimits) {
    grid.low = extent.min;
    grid.high = extent.max;
  }
  return grid;
}

}  // namespace quantscope::dumps
