#pragma once

#include <string>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// The text of a verdict: a headline, and then a line each for the figures, the gaps, the cause
/// and the remedy. Expects `first_divergence` and `gaps` to be set.
std::string summary_of(const Analysis& analysis, Status status);

}  // namespace quantscope::inline analysis
