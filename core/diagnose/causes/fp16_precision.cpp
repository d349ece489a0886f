// float16 has 11 bits, so from 2,048 on it holds no longer every whole number. Positions, angles
// and long sums lose their digits in every layer that handles them, so all of those need float32 at
// once.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {

Hypothesis suspect_fp16_precision(const CauseContext& context) {
  const quantize::EditablePair& models = context.models;
  const auto is_half = [&](const std::string& name) {
    return models.given.encodings.is_float16(name) && !models.encoding(name);
  };
  const auto has_codes = [&](const std::string& name) { return models.encoding(name) != nullptr; };
  std::vector<size_t> layers = context.by_impact();
  std::erase_if(layers, [&](size_t at) {
    const quantize::PairedLayer& layer = context.layer(at);
    return context.impacts[at] < kLostDigitsNoise || std::ranges::none_of(layer.tensors, is_half) ||
           std::ranges::any_of(layer.constants, has_codes);
  });
  if (layers.empty()) return {};

  const size_t first = std::ranges::min(layers);
  std::string evidence =
      std::format("In float16, it alone leaves the outputs {}.", context.impact_text(first));
  const LayerResult* row = context.row_of(first);
  const double largest =
      row ? targets::magnitude_of(row->accumulated.reference_range.value_or(Range())) : 0;
  if (std::isnormal(largest)) {
    evidence += std::format(" Its values reach {:.4g}, where float16 has steps of {:.3g}.", largest,
                            std::ldexp(1.0, std::ilogb(largest) - 10));
  }
  if (layers.size() > 1)
    evidence += std::format(" The digits would be lost again in {}.",
                            counted(layers.size() - 1, "later layer"));
  return {.suspects = {{first, std::move(evidence), std::move(layers)}},
          .fixes = {{{quantize::EditKind::to_float}}}};
}

}  // namespace quantscope::diagnose
