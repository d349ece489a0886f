#pragma once

#include "core/analysis/analysis.h"
#include "core/report/outline.h"

// The sections that only a comparison with a dump has. Each is empty for two models.

namespace quantscope::report::outline {

/// Those whose replay diverges, in graph order.
Section faulty_layers(const Analysis& analysis, size_t limit);
/// The layers in which two dumps' integers differ, in graph order.
Section differing_codes(const Analysis& analysis, size_t limit);

/// How many files were paired and read in each way.
Section pairing(const Analysis& analysis, size_t limit);
/// The least sure first.
Section doubtful_pairs(const Analysis& analysis, size_t limit);

// Appendices.
Section all_pairs(const Analysis& analysis);
Section all_unmatched(const Analysis& analysis);

}  // namespace quantscope::report::outline
