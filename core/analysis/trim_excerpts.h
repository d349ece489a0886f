#pragma once

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// They take about half a megabyte in a bundle.
inline constexpr size_t kExcerptCells = 110'000;

/// Drops excerpts until the rest come to `cells`: the worst layers keep several planes, the others
/// one, and in a very deep model the best layers none. Expects `first_divergence` to be set.
void trim_excerpts(Analysis& analysis, size_t cells = kExcerptCells);

}  // namespace quantscope::inline analysis
