// A scale that no range gave: 0, not finite, denormal, or the stand-in for a tensor that was
// constant in calibration.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/targets/scales.h"

namespace quantscope {
namespace {

/// No calibration is off by so much.
constexpr double kAbsurd = 1e4;

std::optional<std::string> unusable_scale(const Encoding& encoding) {
  const auto broken =
      std::ranges::find_if(encoding.scales, [](float scale) { return !std::isnormal(scale); });
  if (broken == encoding.scales.end()) return std::nullopt;
  return std::format("has the scale {:.3g}, with which no value can be encoded.", *broken);
}

/// `used` is the largest magnitude among the values.
std::optional<std::string> unfounded_scale(double step, double reach, double used) {
  const bool is_stand_in = step == 1 && (used * 4 < reach || used > 2 * reach);
  if (used == 0 || !(is_stand_in || reach * kAbsurd < used || reach > used * kAbsurd))
    return std::nullopt;
  return std::format(
      "has the scale {:.3g} for values of up to {:.3g}, as if its range had been empty or endless.",
      step, used);
}

}  // namespace

Suspicion suspect_degenerate_range(const Clues& clues) {
  Suspicion suspicion{.cures = {{{Treatment::ranges, Treatment::weights}}}};
  std::vector<std::vector<const RangeFit*>> fits_of(clues.specimen.sites.size());
  for (const RangeFit& fit : clues.fits) fits_of[fit.site].push_back(&fit);
  for (size_t at = 0; at < clues.specimen.sites.size(); ++at) {
    const Site& site = clues.site(at);
    std::optional<std::string> evidence;
    const auto note = [&](const char* subject, const std::optional<std::string>& trouble) {
      if (trouble && !evidence) evidence = std::format("{} {}", subject, *trouble);
    };
    for (const std::string& name : site.tensors) {
      if (const Encoding* encoding = clues.specimen.encoding(name))
        note("It", unusable_scale(*encoding));
    }
    for (const RangeFit* fit : fits_of[at]) {
      // Quantizers give a Softmax 0 to 1, whatever its values.
      if (site.op_type != "Softmax")
        note("It", unfounded_scale(fit->step, magnitude_of(fit->reach), magnitude_of(fit->extent)));
    }
    for (const std::string& name : site.constants) {
      const Encoding* encoding = clues.specimen.encoding(name);
      // A bias takes its scale from the input and the weights.
      if (!encoding || encoding->type == ElementType::int32) continue;
      note("A weight of it", unusable_scale(*encoding));
      const double step = std::ranges::max(encoding->scales);
      if (clues.has_reference && step == std::ranges::min(encoding->scales)) {
        note("A weight of it",
             unfounded_scale(step, magnitude_of(bounds_of(*encoding)),
                             magnitude_of(bounds_of(*clues.graph().constant(name)))));
      }
    }
    if (evidence) suspicion.suspects.push_back({at, std::move(*evidence)});
  }
  return suspicion;
}

}  // namespace quantscope
