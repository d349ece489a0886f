#pragma once

#include <vector>

#include "core/align/weight_pairs.h"

namespace quantscope::align {

/// Factors closer than this share are taken for rounding.
inline constexpr float kSameFactor = 0.02F;

/// The least-squares gain of each output channel from one weight to another.
struct GainFit {
  GainFit(const WeightMatrix& matrix, const Tensor& from, const Tensor& to);

  /// Rounding alone leaves a fit little to explain.
  bool found_gains() const { return explains(fitted_error, error, beyond_chance); }
  /// Whether the residual `smaller` is under `larger` by some factor, and more than float noise is.
  bool explains(double smaller, double larger, double factor) const;

  /// The gains, put right by the layer's biases, which a deliberate rescaling multiplies by the
  /// same. They settle the channels that have no weights, and expose a weight's wrong scale.
  Factors gains(const std::optional<WeightPair>& biases) const;

  std::vector<float> fitted;  ///< 0 where the weights do not tell
  /// A factor by which fitting one gain to a channel's weights does not shrink mere rounding
  /// errors.
  double beyond_chance = 0;
  double energy = 0;
  double error = 0;         ///< with no gains
  double fitted_error = 0;  ///< with them
};

}  // namespace quantscope::align
