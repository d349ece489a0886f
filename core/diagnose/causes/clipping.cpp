// The codes end where the values still go on. Seen as more error from clipping than from rounding.

#include <algorithm>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"

namespace quantscope::diagnose {

Hypothesis suspect_clipping(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{min_max}}, {{ranges}}}};
  std::vector<double> shares;
  for (const RangeFit& fit : context.fits) {
    if (!fit.clips()) continue;
    shares.push_back(fit.clipped);
    hypothesis.suspects.push_back(
        {fit.layer,
         std::format("Its codes cover {}, but its values run from {}. {:.2g}% of them are clipped, "
                     "which adds {:.0f} times the error that rounding does.",
                     range_text(fit.reach), range_text(fit.extent), 100 * fit.clipped,
                     fit.clipping_noise / fit.rounding_noise)});
  }
  if (const size_t count = hypothesis.suspects.size();
      context.is_widespread(count) && !context.clips_in_one_place()) {
    const auto [least, most] = std::ranges::minmax(shares);
    const bool is_intended = most < kMostIntendedClipping;
    hypothesis.global_evidence = std::format(
        "{} of {} ranges cut off {:.2g}% to {:.2g}% of their values{}", count, context.fits.size(),
        100 * least, 100 * most,
        is_intended
            ? ", as a percentile or entropy calibration does."
            : ". No method clips so much on purpose: the calibration data was unlike this data.");
    for (Fix& fix : hypothesis.fixes) fix.everywhere = true;
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
