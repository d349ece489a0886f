#pragma once

#include <vector>

#include "core/align/weight_pairs.h"

namespace quantscope::align {

/// Factors closer than this share are taken for rounding.
inline constexpr float kSameFactor = 0.02F;

/// The least-squares gain of each channel from one weight to another.
struct GainFit {
  enum class Along : uint8_t { outputs, inputs };

  GainFit(const WeightMatrix& matrix, const Tensor& from, const Tensor& to,
          Along along = Along::outputs);

  /// Whether the gains remove more of the error than they would remove of rounding noise, or one
  /// of them is clearly not 1.
  bool found_gains() const;
  /// Whether `larger` is over `factor` times the residual `smaller`, and above float32's noise.
  bool explains(double smaller, double larger, double factor) const;

  /// The gains, corrected by the layer's biases, which a deliberate rescaling multiplies by the
  /// same. If most biases show a common further factor, the weight has a wrong scale, which is no
  /// gain. A channel without a fit takes its bias's gain.
  Factors gains(const std::optional<WeightPair>& biases) const;

  std::vector<float> fitted;      ///< 0 where a channel's weights are zeros on either side
  std::vector<float> deviations;  ///< of each fitted gain, as a share of it
  /// Fitting the gains shrinks an error that is only rounding by less than this factor.
  double beyond_chance = 0;
  double energy = 0;
  double error = 0;         ///< with no gains
  double fitted_error = 0;  ///< with them
};

/// The candidate's bias over the reference's in each channel; 0 where that is no positive number.
std::vector<float> bias_gains(const std::optional<WeightPair>& biases, size_t channels);

}  // namespace quantscope::align
