#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/match/value_grid.h"
#include "core/tensor/tensor.h"

namespace quantscope::dumps {

/// How the description of a gain ends.
inline constexpr std::string_view kCheckItsScale = "check its scale.";

/// How far a device's tensor is from a replay of it, element by element, in units of its grid.
class Deviation {
 public:
  /// Both are float32 and of one shape.
  Deviation(Tensor replayed, Tensor device, const ValueGrid& grid);

  const Tensor& replayed() const { return replayed_; }
  double largest() const { return largest_; }
  /// Low if most elements agree, whatever a few outliers do.
  double misfit() const;

  /// Lets each element be further off by a multiple of its `spread`, the standard deviation that
  /// some rounding would give it. The multiple follows from how much of that rounding shows in the
  /// bulk of the elements, as a share of what `spread` predicts, within these bounds.
  void allow(std::span<const float> spread, double least_share, double most_share);

  /// The elements that are further off than is allowed.
  size_t unexplained() const { return unexplained_; }
  /// Whether one is so far off that it alone shows a fault.
  bool is_gross() const { return is_gross_; }
  /// By how much the worst element exceeds what is allowed.
  double excess() const { return excess_; }

  /// One sentence on what the unexplained elements have in common.
  std::string describe(std::optional<size_t> channel_axis) const;

 private:
  /// Infinite where the device alone has no number.
  float error_at(size_t i) const;
  float tolerance_at(size_t i) const;
  bool is_unexplained(size_t i) const { return std::abs(error_at(i)) > tolerance_at(i); }
  void count();

  std::optional<std::string> as_wraparound() const;
  std::optional<std::string> as_gain() const;
  std::optional<std::string> as_channels(size_t axis) const;

  Tensor replayed_;
  Tensor device_;
  std::span<const float> expected_;
  std::span<const float> actual_;
  ValueGrid grid_;
  std::vector<float> allowance_;  ///< empty until something is allowed
  double largest_ = 0;
  double excess_ = 0;
  size_t unexplained_ = 0;
  bool is_gross_ = false;
};

}  // namespace quantscope::dumps
