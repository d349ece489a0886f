// Most codes lie where the next function is flat, or on a side of 0 that is hardly used.

#include <format>

#include "core/analysis/wording.h"
#include "core/diagnose/causes.h"

namespace quantscope {

Suspicion suspect_wasted_range(const Clues& clues) {
  constexpr double kMostUseful = 0.4;
  constexpr double kHardlyUsed = 8;
  Suspicion suspicion{.cures = {{{Treatment::ranges}}, {{Treatment::wide}}}};
  for (const RangeFit& fit : clues.fits) {
    const Range relevant = fit.group->relevant;
    Range useful = {std::max(fit.reach.min, relevant.min), std::min(fit.reach.max, relevant.max)};
    const bool saturates = width_of(useful) <= kMostUseful * width_of(fit.reach);
    // With both sides too far out, the range is simply too wide.
    const bool low_is_idle = fit.extent.min * kHardlyUsed > useful.min;
    const bool high_is_idle = fit.extent.max * kHardlyUsed < useful.max;
    if (low_is_idle && !high_is_idle && fit.extent.max > 0) useful.min = fit.extent.min;
    if (high_is_idle && !low_is_idle && fit.extent.min < 0) useful.max = fit.extent.max;
    const double share = width_of(useful) / width_of(fit.reach);
    if (!(share <= kMostUseful) || width_of(useful) == 0) continue;
    suspicion.suspects.push_back(
        {fit.site,
         std::format("Its codes cover {}, but {} {}: {} of the codes are wasted.",
                     range_text(fit.reach),
                     saturates ? "the next function is flat outside" : "its values keep within",
                     range_text(useful), percent(1 - share))});
  }
  return suspicion;
}

}  // namespace quantscope
