// The target's importer does not keep the model's encodings, and rounds it a second time.

#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope {

Suspicion suspect_target_requantized(const Clues& clues) {
  const std::optional<Change> loss = clues.loss_at("target");
  if (!loss) return {};
  using enum Treatment;
  Suspicion suspicion{.cures = {{{weights, settling}, true},
                                {{equalization, ranges, biases, settling}, true},
                                {{equalization, ranges, rounding, settling}, true}},
                      .shows_in_impact = false};

  for (const AuditEntry& entry : clues.analysis->audit) {
    const auto site = clues.specimen.site_of.find(entry.layer);
    if (site == clues.specimen.site_of.end() ||
        std::ranges::count(suspicion.suspects, site->second, &Suspect::site) > 0)
      continue;
    suspicion.suspects.push_back({site->second});
  }
  clues.sort_by_isolated_error(suspicion.suspects);
  suspicion.global_evidence = std::format(
      "{} changes the encodings of {}, which takes the outputs from {:.1f} dB to {:.1f} dB.",
      clues.target->name, counted(suspicion.suspects.size(), "layer"), loss->before, loss->after);
  return suspicion;
}

}  // namespace quantscope
