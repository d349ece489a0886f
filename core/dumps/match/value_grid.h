#pragma once

#include <limits>
#include <optional>

#include "core/dumps/match/thresholds.h"
#include "core/encodings/encoding.h"
#include "core/stats/error_sums.h"

namespace quantscope::dumps {

/// The values that a device can store in one tensor.
struct ValueGrid {
  double step = 0;  ///< 0 for floats that lie on no grid
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  /// The finest difference that counts: a step, but no less than the finest share.
  double unit = 1;
  /// How far a value may be off because its encoding is only fitted: as a share of it, and in
  /// units.
  double relative_tolerance = 0;
  double slack = 0;
};

/// Of the finite values and 0.
Extent extent_of(const Tensor& tensor);

ValueGrid grid_of(const Tensor& values, const Encoding& encoding);

/// Many tools write a quantized run as floats, which then lie on the grid of their codes. `likely`
/// is tried first.
ValueGrid find_grid(const Tensor& values, const std::optional<Encoding>& likely);

}  // namespace quantscope::dumps
