#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/align/probed_model.h"
#include "core/stats/figures.h"

namespace quantscope::align {

/// One factor per channel; a single one holds for all channels, and none means 1.
class Factors {
 public:
  Factors() = default;
  explicit Factors(std::vector<float> values) : values_(std::move(values)) {}

  bool empty() const { return values_.empty(); }
  const std::vector<float>& values() const { return values_; }
  bool fits(size_t channels) const { return values_.size() <= 1 || values_.size() == channels; }
  float operator[](size_t channel) const {
    return empty() ? 1 : values_[values_.size() == 1 ? 0 : channel];
  }
  /// Nothing if there are none.
  std::optional<Range> range() const;
  /// Whether each is within the share `tolerance` of the other's.
  bool close_to(const Factors& other, float tolerance) const;

  /// Factors of different lengths give none. A quotient that does not exist is 1.
  friend Factors operator*(const Factors& a, const Factors& b);
  friend Factors operator/(const Factors& a, const Factors& b);

 private:
  std::vector<float> values_;
};

/// What equalization multiplies the channels of some tensors by.
using Gains = ByName<std::vector<float>>;

/// Whether at most one axis is longer than 1, as with a bias however it is broadcast.
bool is_vector(const Shape& shape);

/// By how much some layers in a row multiply each channel: the scale of a normalization, and the
/// constant of a Mul or Div.
Factors constant_factors(const ProbedModel& model, std::span<const size_t> layers);

/// The tensor as float32, with each index along `axis` multiplied by its factor.
Tensor scale_channels(const Tensor& tensor, size_t axis, const Factors& factors);

}  // namespace quantscope::align
