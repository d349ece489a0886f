// A few layers cause most of the error, though nothing is wrong with their ranges.

#include <format>
#include <numeric>

#include "core/analysis/wording.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"

namespace quantscope::diagnose {

Hypothesis suspect_needs_more_bits(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{wide}}, {{to_float}}}};
  const double total = std::accumulate(context.impacts.begin(), context.impacts.end(), 0.0);
  const std::vector<size_t> layers = context.by_impact();
  const size_t few = context.few_layers();
  double covered = 0;
  bool has_narrow_weights = false;
  bool has_blocks = false;
  for (size_t i = 0; i < std::min(few, layers.size()) && covered < kShareToCover * total; ++i) {
    const size_t at = layers[i];
    covered += context.impacts[at];
    for (const std::string& name : context.layer(at).constants) {
      const Encoding* weight = context.models.encoding(name);
      has_narrow_weights |= weight && weight->codes().max - weight->codes().min < INT8_MAX;
      has_blocks |= weight && weight->block_size > 0;
    }
    hypothesis.suspects.push_back(
        {at,
         std::format(
             "Quantizing it alone leaves the outputs {}, which is {} of all layers' impact.",
             context.impact_text(at), percent(context.impacts[at] / total)),
         context.layers_moved_to(at)});
  }
  if (has_narrow_weights) hypothesis.fixes.insert(hypothesis.fixes.begin(), {{eight_bits}});
  if (has_blocks)
    hypothesis.fixes.insert(hypothesis.fixes.begin(), {{{rounding}}, {{small_blocks}}});
  return context.is_concentrated() ? hypothesis : Hypothesis();
}

}  // namespace quantscope::diagnose
