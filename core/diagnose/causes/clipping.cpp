// The codes end where the values still go on. Seen as more error from clipping than from rounding.

#include <format>

#include "core/diagnose/causes.h"

namespace quantscope::diagnose {

Hypothesis suspect_clipping(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{min_max}}, {{ranges}}}};
  for (const RangeFit& fit : context.fits) {
    if (!fit.clips()) continue;
    hypothesis.suspects.push_back(
        {fit.layer,
         std::format("Its codes cover {}, but its values run from {}. {:.2g}% of them are clipped, "
                     "which adds {:.0f} times the error that rounding does.",
                     range_text(fit.reach), range_text(fit.extent), 100 * fit.clipped,
                     fit.clipping_noise / fit.rounding_noise)});
  }
  if (const size_t count = hypothesis.suspects.size(); context.is_widespread(count)) {
    hypothesis.global_evidence = std::format(
        "{} of {} ranges cut off a similar share of their values, as a percentile or entropy "
        "calibration does.",
        count, context.fits.size());
    for (Fix& fix : hypothesis.fixes) fix.everywhere = true;
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
