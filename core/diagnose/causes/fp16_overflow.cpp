// float16 ends at 65504, and has no more than a few bits below 2^−20. A square is enough to leave
// that span at either end.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/quantize/normalizations.h"
#include "core/targets/scales.h"

namespace quantscope {
namespace {

constexpr double kLargestHalf = 65504;
constexpr double kSmallestUsefulHalf = 0x1p-20;

std::optional<std::string> misfit(std::string_view subject, double largest) {
  if (largest > kLargestHalf)
    return std::format("{} {:.3g}, and float16 ends at 65504.", subject, largest);
  if (largest == 0 || largest >= kSmallestUsefulHalf) return std::nullopt;
  return std::format("{} only {:.3g}, of which float16 keeps little or nothing.", subject, largest);
}

std::optional<std::string> misfit_in(size_t at, const Clues& clues) {
  const Site& site = clues.site(at);
  const auto is_half = [&](const std::string& name) {
    return clues.specimen.given.encodings.half.contains(name);
  };
  if (std::ranges::none_of(site.tensors, is_half)) return std::nullopt;
  for (const std::string& name : site.tensors) {
    const TensorStatistics* seen = is_half(name) ? clues.seen(name) : nullptr;
    if (auto found = seen ? misfit("Its values reach", magnitude_of(seen->extent())) : std::nullopt)
      return found;
  }
  for (const std::string& name : site.constants) {
    const double largest = magnitude_of(bounds_of(*clues.graph().constant(name)));
    // Alone, an infinity may be a mask and a tiny constant one that never counts.
    if (!clues.has_reference &&
        (std::isfinite(largest) || clues.graph().constant(name)->size() == 1))
      continue;
    if (auto found = misfit("A constant of it is", largest)) return found;
  }
  // The samples that the statistics saw may not be those that overflow.
  const LayerResult* row = clues.row_of(at);
  if (!row || !row->accumulated.reference_range) return std::nullopt;
  return misfit("Its values reach", magnitude_of(*row->accumulated.reference_range));
}

}  // namespace

Suspicion suspect_fp16_overflow(const Clues& clues) {
  Suspicion suspicion{.cures = {{{Treatment::to_float}}}, .shows_in_impact = false};
  if (clues.specimen.given.encodings.half.empty()) return {};
  const std::vector<Normalization> normalizations = find_normalizations(clues.index);
  for (size_t at = 0; at < clues.specimen.sites.size(); ++at) {
    std::optional<std::string> evidence = misfit_in(at, clues);
    if (!evidence) continue;
    // Its readers would cast it to float16 again, and a normalization fails as a whole.
    std::vector<const Node*> nodes;
    for (const std::string& name : clues.site(at).tensors)
      std::ranges::copy(clues.index.value_readers(name), std::back_inserter(nodes));
    for (const Normalization& whole : normalizations) {
      const auto is_here = [&](const Node* node) {
        return std::ranges::count(clues.site(at).nodes, clues.index.position(*node)) > 0;
      };
      if (std::ranges::any_of(whole.nodes, is_here))
        std::ranges::copy(whole.nodes, std::back_inserter(nodes));
    }
    Suspect& suspect = suspicion.suspects.emplace_back(at, std::move(*evidence));
    for (const Node* node : nodes) {
      const auto site = clues.specimen.site_of.find(node->outputs[0]);
      if (site != clues.specimen.site_of.end()) suspect.companions.push_back(site->second);
    }
  }
  // What first leaves float16 spoils all that follows.
  std::ranges::stable_partition(suspicion.suspects, [&](const Suspect& suspect) {
    const LayerResult* row = clues.row_of(suspect.site);
    return row &&
           (row->accumulated.new_non_finite > 0 || (row->isolated && row->isolated->sqnr_db < 30));
  });
  return suspicion;
}

}  // namespace quantscope
