// Attention shuts positions out by adding a huge negative number to their scores. In a range, it
// leaves the scores themselves one code.

#include <format>

#include "core/calibrate/masks.h"
#include "core/diagnose/causes.h"
#include "core/graph/transformer/masks.h"

namespace quantscope::diagnose {

Hypothesis suspect_mask_in_range(const CauseContext& context) {
  Hypothesis hypothesis{.fixes = {{{quantize::EditKind::to_float}}}, .is_certain = true};
  const NameSet masked = masked_tensors(context.graph());
  std::vector<size_t> carriers;
  for (const quantize::RangeGroup& group : context.models.groups) {
    const std::string& tensor = group.tensors[0];
    const Encoding& encoding = *context.models.encoding(tensor);
    const calibrate::TensorStatistics* seen = context.seen(tensor);
    const bool has_mask = masked.contains(tensor) || (seen && calibrate::shows_a_mask(*seen));
    if (!has_mask) continue;
    const size_t layer = context.models.layer_of.at(tensor);
    carriers.push_back(layer);
    // A mask by itself has two values, which any step holds.
    const auto normalizes = [](const Node* reader) { return reader->op_type.ends_with("Softmax"); };
    const bool has_scores = std::ranges::any_of(group.tensors, [&](const std::string& name) {
      return std::ranges::any_of(context.index.readers(name), normalizes);
    });
    if (!has_scores || encoding.scales[0] < 1) continue;
    hypothesis.suspects.push_back(
        {layer,
         std::format("A mask stretches its codes to {}. The step of {:.3g} is too coarse for "
                     "the scores that its Softmax reads.",
                     range_text(reach_of(encoding)), encoding.scales[0])});
  }
  std::erase_if(carriers, [&](size_t layer) {
    return std::ranges::count(hypothesis.suspects, layer, &Suspect::layer) > 0;
  });
  for (Suspect& suspect : hypothesis.suspects) suspect.companions = carriers;
  return hypothesis;
}

}  // namespace quantscope::diagnose
