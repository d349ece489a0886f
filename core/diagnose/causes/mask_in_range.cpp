// Attention shuts positions out by adding a huge negative number to their scores. In a range, it
// leaves the scores themselves one code.

#include <format>

#include "core/diagnose/causes.h"
#include "core/quantize/masks.h"

namespace quantscope {

Suspicion suspect_mask_in_range(const Clues& clues) {
  Suspicion suspicion{.cures = {{{Treatment::to_float}}}};
  const NameSet masked = masked_tensors(clues.graph());
  std::vector<size_t> carriers;
  for (const RangeGroup& group : clues.specimen.groups) {
    const std::string& tensor = group.tensors[0];
    const Encoding& encoding = *clues.specimen.encoding(tensor);
    const TensorStatistics* seen = clues.seen(tensor);
    const bool has_mask = masked.contains(tensor) || (seen && shows_a_mask(*seen));
    if (!has_mask) continue;
    const size_t site = clues.specimen.site_of.at(tensor);
    carriers.push_back(site);
    // A mask by itself has two values, which any step holds.
    const auto normalizes = [](const Node* reader) { return reader->op_type.ends_with("Softmax"); };
    const bool has_scores = std::ranges::any_of(group.tensors, [&](const std::string& name) {
      return std::ranges::any_of(clues.index.readers(name), normalizes);
    });
    if (!has_scores || encoding.scales[0] < 1) continue;
    suspicion.suspects.push_back(
        {site, std::format("A mask stretches its codes to {}. The step of {:.3g} is too coarse for "
                           "the scores that its Softmax reads.",
                           range_text(reach_of(encoding)), encoding.scales[0])});
  }
  std::erase_if(carriers, [&](size_t site) {
    return std::ranges::count(suspicion.suspects, site, &Suspect::site) > 0;
  });
  for (Suspect& suspect : suspicion.suspects) suspect.companions = carriers;
  return suspicion;
}

}  // namespace quantscope
