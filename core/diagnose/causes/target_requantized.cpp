// The target's importer does not keep the model's encodings, and rounds it a second time.

#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope::diagnose {

Hypothesis suspect_target_requantized(const CauseContext& context) {
  const std::optional<Change> loss = context.loss_at("target");
  if (!loss) return {};
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{weights, settling}, true},
                                  {{equalization, ranges, biases, settling}, true},
                                  {{equalization, ranges, rounding, settling}, true}},
                        .shows_in_impact = false};

  for (const AuditEntry& entry : context.analysis->audit) {
    const auto layer = context.models.layer_of.find(entry.layer);
    if (layer == context.models.layer_of.end() ||
        std::ranges::count(hypothesis.suspects, layer->second, &Suspect::layer) > 0)
      continue;
    hypothesis.suspects.push_back({layer->second});
  }
  context.sort_by_isolated_error(hypothesis.suspects);
  hypothesis.global_evidence = std::format(
      "{} changes the encodings of {}, which takes the outputs from {:.1f} dB to {:.1f} dB.",
      context.target->name, counted(hypothesis.suspects.size(), "layer"), loss->before,
      loss->after);
  return hypothesis;
}

}  // namespace quantscope::diagnose
