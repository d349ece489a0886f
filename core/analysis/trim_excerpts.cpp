#include "core/analysis/trim_excerpts.h"

#include <algorithm>
#include <utility>

#include "core/analysis/judging/verdict.h"

namespace quantscope::inline analysis {
namespace {

/// What the JSON around a plane costs, with its share of the worst elements.
constexpr size_t kCellsOfOverhead = 100;

/// A plane that may be kept. Those with the lowest turn are kept first.
struct Claim {
  size_t turn;
  Excerpts* into;
  Plane plane;
};

}  // namespace

void trim_excerpts(Analysis& analysis, size_t cells) {
  const std::vector<const LayerResult*> ranked = rank_layers(analysis);
  std::vector<Claim> claims;
  for (size_t rank = 1; rank <= ranked.size(); ++rank) {
    LayerResult& layer = analysis.layers[ranked[rank - 1] - analysis.layers.data()];
    for (Excerpts* view : {&layer.isolated_excerpts, &layer.accumulated_excerpts}) {
      for (size_t place = 1; Plane& plane : std::exchange(view->planes, {})) {
        claims.push_back({rank * place * place * place, view, std::move(plane)});
        ++place;
      }
    }
  }
  std::ranges::stable_sort(claims, {}, &Claim::turn);
  for (Claim& claim : claims) {
    const size_t cost = claim.plane.reference.size() + kCellsOfOverhead;
    if (cost > cells) continue;
    cells -= cost;
    claim.into->planes.push_back(std::move(claim.plane));
  }
  for (LayerResult& layer : analysis.layers) {
    for (Excerpts* view : {&layer.isolated_excerpts, &layer.accumulated_excerpts}) {
      if (view->planes.empty()) view->worst_elements.clear();
    }
  }
}

}  // namespace quantscope::inline analysis
