#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/stats/figures.h"

namespace quantscope::inline samples {

/// What a pixel becomes: (pixel − mean) / std.
struct ImageNormalization {
  std::string name;         ///< for --normalize; empty if it takes --mean and --std to say it
  std::string description;  ///< "-1..1"
  std::vector<double> mean = {0};  ///< one value, or three in the model's channel order
  std::vector<double> std = {1};
  bool is_bgr = false;

  /// What it makes of 0..255.
  Range range() const;
  /// With the average of three values.
  ImageNormalization for_grey() const;
};

/// The ways in which most models' images are prepared.
std::span<const ImageNormalization> usual_normalizations();
/// Null if there is none of that name.
const ImageNormalization* normalization_named(std::string_view name);

/// Whether both ends of `range` lie within that share of `usual`'s width from its ends. Both are
/// taken to reach 0, as an encoding always does.
bool is_like(Range range, Range usual, double tolerance = 0.12);
/// The usual one that gives such a range, or null.
const ImageNormalization* normalization_like(Range range);

}  // namespace quantscope::inline samples
