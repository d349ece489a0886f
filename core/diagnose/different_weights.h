#pragma once

#include <optional>

#include "core/diagnose/remedy.h"
#include "core/search/context.h"

namespace quantscope::diagnose {

/// For a candidate that keeps its own weights: a finding, if those and not its quantizers set it
/// apart from the reference. The ladder must be of the evaluator's samples.
std::optional<Finding> finding_of_different_weights(const search::SearchContext& search,
                                                    const search::Evaluator& evaluator,
                                                    const std::vector<LadderStage>& ladder,
                                                    const Invocation& invocation);

}  // namespace quantscope::diagnose
