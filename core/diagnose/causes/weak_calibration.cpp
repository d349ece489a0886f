// The calibration samples were too few, or unlike the real ones. Seen as many ranges that are
// off, each in its own measure.

#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"

namespace quantscope::diagnose {
namespace {

/// A method that clips on purpose takes a similar share everywhere, and a small one unless it does
/// so at the input too.
bool clips_on_purpose(const CauseContext& context) {
  constexpr double kNone = 1e-7;
  std::vector<double> shares;
  for (const RangeFit& fit : context.fits) shares.push_back(fit.clipped + kNone);
  std::ranges::sort(shares);
  return shares[shares.size() * 3 / 4] < kAlikeClippingFactor * shares[shares.size() / 4] &&
         (shares[shares.size() / 2] < kMostIntendedClipping || context.fits.front().clips());
}

}  // namespace

Hypothesis suspect_weak_calibration(const CauseContext& context) {
  using enum quantize::EditKind;
  const auto is_off = [](const RangeFit& fit) { return !fit.is_suitable(); };
  const auto narrow = static_cast<size_t>(std::ranges::count_if(context.fits, &RangeFit::clips));
  const auto off = static_cast<size_t>(std::ranges::count_if(context.fits, is_off));
  // Ranges that are all too wide come from an outlier, which is another cause.
  if (!context.is_widespread(off) || 4 * narrow < off || clips_on_purpose(context) ||
      context.clips_in_one_place())
    return {};

  Hypothesis hypothesis{
      .fixes = {{{ranges}, true}, {{min_max}, true}},
      .global_evidence = std::format(
          "Of {} ranges, {} clip these samples and {} reach twice as far as they do. The "
          "calibration saw too few samples, or other ones{}.",
          context.fits.size(), narrow, off - narrow,
          off == narrow ? ", or its method cuts off rare peaks, as entropy calibration can" : ""),
      .advice = off == narrow ? "In your own tool, use min/max on 100 or more real samples."
                              : "Calibrate on 100 or more real samples."};
  for (const RangeFit& fit : context.fits) {
    if (is_off(fit)) hypothesis.suspects.push_back({fit.layer});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
