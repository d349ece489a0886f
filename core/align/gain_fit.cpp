#include "core/align/gain_fit.h"

#include <cmath>

#include "core/tensor/convert.h"

namespace quantscope::align {
namespace {

/// The value that most of them are close to, if there is one.
std::optional<float> consensus(std::vector<float> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  const float median = *middle;
  const auto is_close = [&](float value) { return std::abs(value / median - 1) < 2 * kSameFactor; };
  if (2 * std::ranges::count_if(values, is_close) <= std::ssize(values)) return std::nullopt;
  return median;
}

bool is_gain(double value) { return value > 0 && std::isnormal(static_cast<float>(value)); }

}  // namespace

GainFit::GainFit(const WeightMatrix& matrix, const Tensor& from, const Tensor& to) {
  struct Sums {
    double aa = 0;
    double ab = 0;
    double bb = 0;
  };
  std::vector<Sums> channels(matrix.outputs());
  const float* a = from.values<float>().data();
  const float* b = to.values<float>().data();
  matrix.for_each_kernel([&](size_t output, size_t /*input*/, size_t offset, size_t count) {
    Sums& sums = channels[output];
    for (size_t i = offset; i < offset + count; ++i) {
      sums.aa += double{a[i]} * a[i];
      sums.ab += double{a[i]} * b[i];
      sums.bb += double{b[i]} * b[i];
    }
  });
  beyond_chance =
      1.05 + 6 * static_cast<double>(matrix.outputs()) / static_cast<double>(from.size());
  for (const auto [aa, ab, bb] : channels) {
    // A channel that was rounded away has no gain of 0: it has an error.
    const bool tells = is_gain(ab / aa);
    const double gain = tells ? ab / aa : 1;
    fitted.push_back(tells ? static_cast<float>(gain) : 0);
    energy += bb;
    error += aa - 2 * ab + bb;
    fitted_error += gain * gain * aa - 2 * gain * ab + bb;
  }
}

bool GainFit::explains(double smaller, double larger, double factor) const {
  return larger > factor * smaller && larger > 1e-6 * energy;
}

Factors GainFit::gains(const std::optional<WeightPair>& biases) const {
  std::vector<float> of_biases(fitted.size());
  if (biases && biases->reference.stored.size() == fitted.size()) {
    std::ranges::transform(to_vector<float>(biases->candidate.values()),
                           to_vector<float>(biases->reference.values()), of_biases.begin(),
                           std::divides());
  }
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

}  // namespace quantscope::align
