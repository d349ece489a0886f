// A few large values, here or in the calibration data, set a step that is too coarse for the rest.

#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {

Hypothesis suspect_outlier_range(const CauseContext& context) {
  Hypothesis hypothesis{.fixes = {{{quantize::EditKind::ranges}}}};
  size_t too_wide = 0;
  for (const RangeFit& fit : context.fits) {
    const double stretch = targets::magnitude_of(fit.reach) / targets::magnitude_of(fit.bulk);
    // Quantizers give it 0 to 1 whatever the data, which is a cause of its own.
    if (context.layer(fit.layer).op_type == "Softmax") continue;
    if (width_of(fit.bulk) == 0 || !(stretch >= kOutlierReach)) continue;
    too_wide += fit.is_too_wide() ? 1 : 0;
    hypothesis.suspects.push_back(
        {fit.layer,
         std::format("Its codes cover {}, {:.0f} times as far as all but 0.01% of its "
                     "values reach, which leaves those {:.0f} codes.",
                     range_text(fit.reach), stretch, width_of(fit.bulk) / fit.step + 1)});
  }
  if (context.is_widespread(too_wide)) {
    hypothesis.global_evidence = std::format(
        "{} of {} ranges reach twice as far as any value here, or more: the calibration data held "
        "outliers.",
        too_wide, context.fits.size());
    hypothesis.fixes[0].everywhere = true;
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
