// A few layers cause most of the error, though nothing is wrong with their ranges.

#include <format>
#include <numeric>

#include "core/analysis/wording.h"
#include "core/diagnose/causes.h"

namespace quantscope {

Suspicion suspect_needs_more_bits(const Clues& clues) {
  constexpr double kMostOfIt = 0.9;
  Suspicion suspicion{.cures = {{{Treatment::wide}}, {{Treatment::to_float}}}};
  const double total = std::accumulate(clues.impacts.begin(), clues.impacts.end(), 0.0);
  const std::vector<size_t> sites = clues.by_impact();
  const size_t few = clues.few_sites();
  double covered = 0;
  for (size_t i = 0; i < std::min(few, sites.size()) && covered < kMostOfIt * total; ++i) {
    const size_t at = sites[i];
    covered += clues.impacts[at];
    const std::optional<LinearLayer>& layer = clues.site(at).linear;
    if (layer && suspicion.cures.size() == 2 &&
        bits_of(clues.specimen.encoding(layer->weight_name(clues.graph()))->type) < 8) {
      suspicion.cures.insert(suspicion.cures.begin(), {{Treatment::eight_bits}});
    }
    suspicion.suspects.push_back(
        {at,
         std::format(
             "Quantizing it alone leaves the outputs {}, which is {} of all layers' impact.",
             clues.impact_text(at), percent(clues.impacts[at] / total)),
         clues.sites_moved_to(at)});
  }
  return clues.is_concentrated() ? suspicion : Suspicion();
}

}  // namespace quantscope
