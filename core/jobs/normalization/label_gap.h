#pragma once

#include <optional>

#include "core/analysis/analysis.h"
#include "core/diagnose/label_check.h"
#include "core/samples/samples.h"

namespace quantscope::jobs {

/// What the labels of a measured analysis say against the data. Wrong preprocessing that both
/// sides get shows in nothing else.
struct LabelObjection {
  Gap gap;
  std::optional<diagnose::BetterInput> better_input;
};

/// `options` are those that the reference was fed by.
std::optional<LabelObjection> objection_from_labels(const Model& reference,
                                                    const std::vector<InputSpec>& inputs,
                                                    const DataOptions& options,
                                                    const Analysis& analysis, const Host& host);

/// For a job that has judged its result already: adds the gap, if any, and judges again.
void heed_labels(const Model& reference, const DataOptions& options, Analysis& analysis,
                 const Host& host);

}  // namespace quantscope::jobs
