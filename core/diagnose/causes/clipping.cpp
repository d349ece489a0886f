// The codes end where the values still go on. Seen as more error from clipping than from rounding.

#include <format>

#include "core/diagnose/causes.h"

namespace quantscope {

Suspicion suspect_clipping(const Clues& clues) {
  Suspicion suspicion{.cures = {{{Treatment::min_max}}, {{Treatment::ranges}}}};
  for (const RangeFit& fit : clues.fits) {
    if (!fit.clips()) continue;
    suspicion.suspects.push_back(
        {fit.site,
         std::format("Its codes cover {}, but its values run from {}. {:.2g}% of them are clipped, "
                     "which adds {:.0f} times the error that rounding does.",
                     range_text(fit.reach), range_text(fit.extent), 100 * fit.clipped,
                     fit.clipping_noise / fit.rounding_noise)});
  }
  if (const size_t count = suspicion.suspects.size(); clues.is_widespread(count)) {
    suspicion.global_evidence = std::format(
        "{} of {} ranges cut off a like share of their values, as a percentile or entropy "
        "calibration does.",
        count, clues.fits.size());
    for (Cure& cure : suspicion.cures) cure.everywhere = true;
  }
  return suspicion;
}

}  // namespace quantscope
