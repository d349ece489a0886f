#pragma once

#include "core/analysis/analysis.h"

// Both functions keep the status, and change nothing when they are applied a second time.

namespace quantscope::inline analysis {

/// The analysis without any picture, name, path or value of a sample, or of a tensor that is
/// computed from one. A range or an absolute error reveals the values of a small tensor, so only
/// ratios and counts remain of those. The models' names, weights and scales stay.
Analysis without_samples(const Analysis& analysis);

/// Also without the values of weights and scales.
Analysis redacted(const Analysis& analysis);

/// Whether it is the result of one of the two.
bool is_free_of_samples(const Analysis& analysis);

}  // namespace quantscope::inline analysis
