// Most codes lie where the next function is flat, or on a side of 0 that is hardly used.

#include <format>

#include "core/analysis/wording.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"

namespace quantscope::diagnose {

Hypothesis suspect_wasted_range(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{ranges}}, {{wide}}}};
  for (const RangeFit& fit : context.fits) {
    const Range relevant = fit.group->relevant;
    Range useful = {std::max(fit.reach.min, relevant.min), std::min(fit.reach.max, relevant.max)};
    const bool saturates = width_of(useful) <= kMostUsefulCodes * width_of(fit.reach);
    // With both sides too far out, the range is simply too wide.
    const bool low_is_idle = fit.extent.min * kUnusedSideFactor > useful.min;
    const bool high_is_idle = fit.extent.max * kUnusedSideFactor < useful.max;
    if (low_is_idle && !high_is_idle && fit.extent.max > 0) useful.min = fit.extent.min;
    if (high_is_idle && !low_is_idle && fit.extent.min < 0) useful.max = fit.extent.max;
    const double share = width_of(useful) / width_of(fit.reach);
    if (!(share <= kMostUsefulCodes) || width_of(useful) == 0) continue;
    hypothesis.suspects.push_back(
        {fit.layer,
         std::format("Its codes cover {}, but {} {}: {} of the codes are wasted.",
                     range_text(fit.reach),
                     saturates ? "the next function is flat outside" : "its values keep within",
                     range_text(useful), percent(1 - share))});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
