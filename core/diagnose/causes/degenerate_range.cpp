// A scale that no range gave: 0, not finite, denormal, or the stand-in for a tensor that was
// constant in calibration.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {
namespace {

std::optional<std::string> unusable_scale(const Encoding& encoding) {
  const auto broken =
      std::ranges::find_if(encoding.scales, [](float scale) { return !std::isnormal(scale); });
  if (broken == encoding.scales.end()) return std::nullopt;
  return std::format("has the scale {:.3g}, with which no value can be encoded.", *broken);
}

/// `used` is the largest magnitude among the values.
std::optional<std::string> unfounded_scale(double step, double reach, double used) {
  const bool is_stand_in = step == 1 && (used * 4 < reach || used > 2 * reach);
  if (used == 0 ||
      !(is_stand_in || reach * kDegenerateFactor < used || reach > used * kDegenerateFactor))
    return std::nullopt;
  return std::format(
      "has the scale {:.3g} for values of up to {:.3g}, as if its range had been empty or endless.",
      step, used);
}

}  // namespace

Hypothesis suspect_degenerate_range(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{ranges, weights}}}};
  std::vector<std::vector<const RangeFit*>> fits_of(context.models.layers.size());
  for (const RangeFit& fit : context.fits) fits_of[fit.layer].push_back(&fit);
  for (size_t at = 0; at < context.models.layers.size(); ++at) {
    const quantize::PairedLayer& layer = context.layer(at);
    std::optional<std::string> evidence;
    const auto note = [&](const char* subject, const std::optional<std::string>& trouble) {
      if (trouble && !evidence) evidence = std::format("{} {}", subject, *trouble);
    };
    for (const std::string& name : layer.tensors) {
      if (const Encoding* encoding = context.models.encoding(name))
        note("It", unusable_scale(*encoding));
    }
    for (const RangeFit* fit : fits_of[at]) {
      // Quantizers give a Softmax 0 to 1, whatever its values.
      if (layer.op_type != "Softmax")
        note("It", unfounded_scale(fit->step, targets::magnitude_of(fit->reach),
                                   targets::magnitude_of(fit->extent)));
    }
    for (const std::string& name : layer.constants) {
      const Encoding* encoding = context.models.encoding(name);
      // A bias takes its scale from the input and the weights.
      if (!encoding || encoding->type == ElementType::int32) continue;
      note("A weight of it", unusable_scale(*encoding));
      const double step = std::ranges::max(encoding->scales);
      if (context.has_reference && step == std::ranges::min(encoding->scales)) {
        note("A weight of it",
             unfounded_scale(
                 step, targets::magnitude_of(targets::bounds_of(*encoding)),
                 targets::magnitude_of(targets::bounds_of(*context.graph().constant(name)))));
      }
    }
    if (evidence) hypothesis.suspects.push_back({at, std::move(*evidence)});
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
