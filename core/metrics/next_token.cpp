#include "core/metrics/next_token.h"

#include <algorithm>
#include <cmath>

namespace quantscope::metrics {
namespace {

/// A million tokens so far below the top one add under 1e-6 to a sum, and are not worth an exp.
constexpr double kNegligibleLogit = -28;
/// For a token that the candidate rules out, or logits that are not finite.
constexpr double kLargestKl = 100;

}  // namespace

NextToken::NextToken(std::span<const float> reference_logits,
                     std::span<const float> candidate_logits) {
  reference.top = std::ranges::max_element(reference_logits) - reference_logits.begin();
  candidate.top = std::ranges::max_element(candidate_logits) - candidate_logits.begin();
  const double reference_peak = reference_logits[reference.top];
  const double candidate_peak = candidate_logits[candidate.top];
  double reference_sum = 0;
  double candidate_sum = 0;
  double weighted_gaps = 0;
  for (size_t i = 0; i < reference_logits.size(); ++i) {
    const double a = reference_logits[i] - reference_peak;
    const double b = candidate_logits[i] - candidate_peak;
    if (!(b < kNegligibleLogit)) candidate_sum += std::exp(b);
    if (a < kNegligibleLogit) continue;
    const double weight = std::exp(a);
    reference_sum += weight;
    weighted_gaps += weight * (a - b);
  }
  reference.log_sum = reference_peak + std::log(reference_sum);
  candidate.log_sum = candidate_peak + std::log(candidate_sum);
  kl = weighted_gaps / reference_sum + std::log(candidate_sum / reference_sum);
  kl = std::isnan(kl) ? kLargestKl : std::clamp(kl, 0.0, kLargestKl);
}

}  // namespace quantscope::metrics
