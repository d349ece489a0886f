#pragma once

#include <cstdint>
#include <span>

namespace quantscope::metrics {

/// Two models' distributions of the next token, from their logits.
struct NextToken {
  struct Side {
    int64_t top = 0;
    double log_sum = 0;  ///< a token's log-probability is its logit less this
  };

  NextToken(std::span<const float> reference_logits, std::span<const float> candidate_logits);

  Side reference;
  Side candidate;
  double kl = 0;  ///< Σ p · ln(p / q), with p the reference's
};

}  // namespace quantscope::metrics
