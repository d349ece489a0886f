// No layer dominates: small errors add up, often as shifts of the channels' means.

#include <format>
#include <numeric>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope {

Suspicion suspect_diffuse_noise(const Clues& clues) {
  // Beyond this, tuning them takes minutes, and is left to `tune`.
  constexpr size_t kMostWeightsToRound = 30'000'000;
  // Mending a layer with less than this recovers under 6 dB.
  constexpr double kDominant = 0.75;
  const std::vector<size_t> sites = clues.by_impact();
  const double total = std::accumulate(clues.impacts.begin(), clues.impacts.end(), 0.0);
  if (sites.empty() || clues.impacts[sites[0]] > kDominant * total) return {};

  using enum Treatment;
  Suspicion suspicion{
      .cures = {{{biases}, true}, {{equalization, ranges, biases}, true}},
      .global_evidence = std::format(
          "No one layer accounts for the loss: the worst of {}, '{}', has {} of all impact.",
          counted(sites.size(), "layer"), clues.site(sites[0]).name,
          percent(clues.impacts[sites[0]] / total))};
  size_t elements = 0;
  for (const size_t at : sites) {
    suspicion.suspects.push_back({at});
    if (const auto& layer = clues.site(at).linear) elements += layer->weight(clues.graph()).size();
  }
  if (elements <= kMostWeightsToRound)
    suspicion.cures.push_back({{equalization, ranges, rounding}, true});
  suspicion.cures.push_back({{wide}, true});
  return suspicion;
}

}  // namespace quantscope
