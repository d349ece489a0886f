#pragma once

#include "core/calibrate/density.h"
#include "core/encodings/grid.h"

namespace quantscope::calibrate {

/// How an activation's range follows from its values.
enum class Method : uint8_t { automatic, minmax, percentile, kl, mse };

struct RangeRule {
  Method method = Method::automatic;
  double percentile = 0.9999;
};

/// The range that an activation's codes should cover. Its readers cannot tell values beyond
/// `relevant` from its ends, which all methods but min/max make use of.
Range choose_range(const Density& density, const RangeRule& rule, const Grid& grid, Range relevant);

}  // namespace quantscope::calibrate
