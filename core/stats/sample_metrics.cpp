#include "core/stats/sample_metrics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "core/tensor/convert.h"

namespace quantscope::inline stats {
namespace {

using Values = std::span<const float>;

/// What msprobe takes for zero.
constexpr double kTiny = std::numeric_limits<double>::epsilon();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// One side alone.
struct Spread {
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();
  double mean = 0;
  double norm = 0;

  explicit Spread(Values values) {
    double sum = 0;
    double squares = 0;
    for (const float value : values) {
      min = std::min(min, value);
      max = std::max(max, value);
      sum += value;
      squares += double{value} * value;
    }
    mean = sum / static_cast<double>(values.size());
    norm = std::sqrt(squares);
  }

  double deviation(Values values) const {
    double squares = 0;
    for (const float value : values) squares += (value - mean) * (value - mean);
    return std::sqrt(squares / static_cast<double>(values.size()));
  }

  /// The value as an unnormalized probability: its place in the range, and never 0.
  float mass(float value) const {
    return std::max(min < max ? (value - min) / (max - min) : value,
                    std::numeric_limits<float>::epsilon());
  }
};

/// With p = a / Σa and q = b / Σb, Σ p·ln(p / q) = Σ a·ln(a / b) / Σa + ln(Σb / Σa).
double kl_divergence(Values reference, const Spread& r, Values candidate, const Spread& c) {
  double sum_a = 0;
  double sum_b = 0;
  double weighted = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const float a = c.mass(candidate[i]);
    const float b = r.mass(reference[i]);
    sum_a += a;
    sum_b += b;
    weighted += double{a} * std::log(a / b);
  }
  return std::max(weighted / sum_a + std::log(sum_b / sum_a), 0.0);
}

double cosine(double product, double reference_norm, double candidate_norm) {
  if (reference_norm <= kTiny && candidate_norm <= kTiny) return 1;
  if (reference_norm <= kTiny || candidate_norm <= kTiny) return kNan;
  return std::min(product / (reference_norm * candidate_norm), 1.0);
}

SampleMetrics measure(Values reference, Values candidate) {
  SampleMetrics metrics;
  double product = 0;
  double absolute = 0;
  double squares = 0;
  for (size_t i = 0; i < reference.size(); ++i) {
    const double expected = reference[i];
    const double error = std::abs(candidate[i] - expected);
    const double relative = std::abs(expected) > kTiny ? error / std::abs(expected) : 0;
    product += candidate[i] * expected;
    absolute += error;
    squares += error * error;
    metrics.sum_relative += relative;
    metrics.max_abs = std::max(metrics.max_abs, error);
    metrics.max_relative = std::max(metrics.max_relative, relative);
  }
  // A sum keeps a NaN, which std::max passes over.
  if (std::isnan(absolute)) metrics.max_abs = kNan;
  if (std::isnan(metrics.sum_relative)) metrics.max_relative = kNan;

  const Spread r(reference);
  const Spread c(candidate);
  const auto count = static_cast<double>(reference.size());
  metrics.cosine = count == 1 && std::isfinite(absolute) ? 1 : cosine(product, r.norm, c.norm);
  metrics.mean_abs = absolute / count;
  metrics.rmse = std::sqrt(squares / count);
  metrics.relative_distance = r.norm <= kTiny ? 0 : std::sqrt(squares) / r.norm;
  metrics.kl_divergence = kl_divergence(reference, r, candidate, c);
  metrics.mean_relative = metrics.sum_relative / count;
  metrics.reference_mean = r.mean;
  metrics.reference_std = r.deviation(reference);
  metrics.candidate_mean = c.mean;
  metrics.candidate_std = c.deviation(candidate);
  return metrics;
}

}  // namespace

SampleMetrics sample_metrics(const Tensor& reference, const Tensor& candidate) {
  return measure(convert(reference, ElementType::float32).values<float>(),
                 convert(candidate, ElementType::float32).values<float>());
}

}  // namespace quantscope::inline stats
