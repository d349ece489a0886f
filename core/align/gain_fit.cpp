// For the n weights a of a channel and their counterparts b, the gain and the residual are
//
//   g = Σab / Σaa        r = Σ(g·a − b)² / Σbb
//
// The gain's relative variance is taken as r / (n − 1) + r². The second term covers a channel whose
// weights were mostly rounded to zero, which biases g. Both tensors must be float32, in the layout
// of the matrix.

#include "core/align/gain_fit.h"

#include <cmath>

#include "core/stats/median.h"
#include "core/tensor/convert.h"

namespace quantscope::align {
namespace {

/// The value that most of them are close to, if there is one.
std::optional<float> consensus(std::vector<float> values) {
  if (values.empty()) return std::nullopt;
  const float median = median_of(values);
  const auto is_close = [&](float value) { return std::abs(value / median - 1) < 2 * kSameFactor; };
  if (2 * std::ranges::count_if(values, is_close) <= std::ssize(values)) return std::nullopt;
  return median;
}

bool is_gain(double value) { return value > 0 && std::isnormal(static_cast<float>(value)); }

}  // namespace

GainFit::GainFit(const WeightMatrix& matrix, const Tensor& from, const Tensor& to, Along along) {
  struct Sums {
    double aa = 0;
    double ab = 0;
    double bb = 0;
  };
  std::vector<Sums> channels(along == Along::outputs ? matrix.outputs() : matrix.inputs());
  const float* a = from.values<float>().data();
  const float* b = to.values<float>().data();
  matrix.for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
    Sums& sums = channels[along == Along::outputs ? output : input];
    for (size_t i = offset; i < offset + count; ++i) {
      sums.aa += double{a[i]} * a[i];
      sums.ab += double{a[i]} * b[i];
      sums.bb += double{b[i]} * b[i];
    }
  });
  const double each = static_cast<double>(from.size()) / static_cast<double>(channels.size());
  beyond_chance = 1.05 + 6 / each;
  for (const auto [aa, ab, bb] : channels) {
    // A channel that was rounded to zeros has an error, and not a gain of 0.
    const bool has_gain = is_gain(ab / aa);
    const double gain = has_gain ? ab / aa : 1;
    const double residual = gain * gain * aa - 2 * gain * ab + bb;
    const double share = std::max(residual / bb, 0.0);
    // One weight fits any gain without a residual.
    const double deviation = each > 1 ? std::sqrt(share / (each - 1) + share * share) : kSameFactor;
    fitted.push_back(has_gain ? static_cast<float>(gain) : 0);
    deviations.push_back(has_gain ? static_cast<float>(deviation) : INFINITY);
    energy += bb;
    error += aa - 2 * ab + bb;
    fitted_error += residual;
  }
}

bool GainFit::found_gains() const {
  // A few rescaled channels hardly change the error of a coarsely rounded layer.
  constexpr float kDeviations = 5;
  for (size_t i = 0; i < fitted.size(); ++i) {
    if (deviations[i] <= kSameFactor &&
        std::abs(fitted[i] - 1) > 2 * kSameFactor + kDeviations * deviations[i])
      return true;
  }
  return explains(fitted_error, error, beyond_chance);
}

bool GainFit::explains(double smaller, double larger, double factor) const {
  return larger > factor * smaller && larger > 1e-6 * energy;
}

Factors GainFit::gains(const std::optional<WeightPair>& biases) const {
  const std::vector<float> of_biases = bias_gains(biases, fitted.size());
  std::vector<float> ratios;
  for (size_t i = 0; i < fitted.size(); ++i) {
    if (is_gain(of_biases[i] / fitted[i])) ratios.push_back(of_biases[i] / fitted[i]);
  }
  float correction = consensus(std::move(ratios)).value_or(1);
  if (std::abs(correction - 1) < 2 * kSameFactor) correction = 1;

  std::vector<float> result;
  for (size_t i = 0; i < fitted.size(); ++i) {
    const float fallback = is_gain(of_biases[i]) ? of_biases[i] : 1;
    result.push_back(fitted[i] > 0 ? fitted[i] * correction : fallback);
  }
  Factors factors(std::move(result));
  return correction != 1 && factors.close_to({}, kSameFactor) ? Factors() : factors;
}

std::vector<float> bias_gains(const std::optional<WeightPair>& biases, size_t channels) {
  std::vector<float> gains(channels);
  if (!biases || biases->reference.stored.size() != channels) return gains;
  std::ranges::transform(to_vector<float>(biases->candidate.values()),
                         to_vector<float>(biases->reference.values()), gains.begin(),
                         [](float to, float from) { return is_gain(to / from) ? to / from : 0; });
  return gains;
}

}  // namespace quantscope::align
