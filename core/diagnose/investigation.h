#pragma once

#include <vector>

#include "core/diagnose/cause_context.h"
#include "core/diagnose/remedy.h"
#include "core/search/context.h"

namespace quantscope::diagnose {

/// Tries each cause's remedies on the samples of `screen`, and proves the best on those of `proof`.
/// What recovers nothing, or nothing beyond an earlier cause's remedy, is left out.
std::vector<Finding> investigate(const CauseContext& context, search::SearchContext& search,
                                 const search::Evaluator& screen, const search::Evaluator& proof,
                                 const Invocation& invocation);

/// The hypotheses as they are, for want of a trial. `why` goes into each.
std::vector<Finding> unproven_findings(const CauseContext& context, const Invocation& invocation,
                                       const std::string& why);

}  // namespace quantscope::diagnose
