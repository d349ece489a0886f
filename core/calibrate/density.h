#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "core/stats/figures.h"
#include "core/stats/float_histogram.h"

namespace quantscope::calibrate {

/// The values of several histograms as one distribution.
struct Density {
  struct Part {
    const FloatHistogram* histogram;
    double gain = 1;           ///< multiplies its values
    double weight = 1;         ///< and its counts
    double floor = -INFINITY;  ///< lower values count as this one, before the gain
  };
  /// Its mass is spread evenly.
  struct Cell {
    double from;
    double to;
    double mass;
  };

  explicit Density(std::span<const Part> parts);

  /// The value below which this share of the mass lies.
  double quantile(double share) const;

  Range extent;             ///< with 0 in it
  std::vector<Cell> cells;  ///< ascending
  double zeros = 0;         ///< in no cell, as every encoding holds 0 exactly
};

}  // namespace quantscope::calibrate
