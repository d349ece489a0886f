#include "core/diagnose/ranking.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace quantscope::diagnose {
namespace {

/// Even a wider elementwise layer takes conversions, which neither size nor share shows.
constexpr double kLeastPrice = 0.01;

double price_of(const RemedyCost& cost) {
  const double growth = static_cast<double>(cost.after.bytes) /
                        static_cast<double>(std::max<uint64_t>(cost.before.bytes, 1));
  return kLeastPrice + std::max(growth - 1, 0.0) +
         std::max(cost.after.wide_share - cost.before.wide_share, 0.0);
}

}  // namespace

void rank_by_gain_for_cost(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    const RemedyCost& cost = finding.cost.value();
    const Proof& proof = finding.proof.value();
    // Of two remedies that remove as much noise, the one that restores more answers is the better.
    constexpr double kDbPerAgreement = 10;
    const Change agreement = proof.agreement.value_or(Change());
    const double gain_db =
        proof.recovered_db() + kDbPerAgreement * (agreement.after - agreement.before);
    return std::pair(cost.is_free, cost.is_free ? gain_db : gain_db / price_of(cost));
  });
}

}  // namespace quantscope::diagnose
