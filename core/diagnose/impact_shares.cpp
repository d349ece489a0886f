#include "core/diagnose/impact_shares.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace quantscope::diagnose {

void add_impact_shares(std::span<const quantize::PairedLayer> layers,
                       std::span<const double> impacts, Analysis& analysis) {
  const double total = std::accumulate(impacts.begin(), impacts.end(), 0.0);
  if (!(total > 0) ||
      std::ranges::none_of(layers, [](auto& layer) { return layer.block.has_value(); }))
    return;
  constexpr const char* kOutside = "outside the blocks";
  ByName<ImpactShare> by_role;
  std::map<size_t, ImpactShare> by_block;
  const auto add = [&](ImpactShare& part, std::string name, double impact) {
    part = {std::move(name), part.layers + 1, part.share + impact / total};
  };
  for (size_t at = 0; at < layers.size(); ++at) {
    const quantize::PairedLayer& layer = layers[at];
    if (impacts[at] == 0) continue;
    add(by_role[layer.role], layer.role.empty() ? kOutside : layer.role, impacts[at]);
    add(by_block[layer.block.value_or(SIZE_MAX)],
        layer.block ? std::to_string(*layer.block) : kOutside, impacts[at]);
  }
  for (const auto& [role, part] : by_role) analysis.impact_by_role.push_back(part);
  for (const auto& [block, part] : by_block) analysis.impact_by_block.push_back(part);
  std::ranges::stable_sort(analysis.impact_by_role, std::greater(), &ImpactShare::share);
}

}  // namespace quantscope::diagnose
