#pragma once

#include <optional>
#include <vector>

#include "core/analysis/analysis.h"

// Two analyses of one model, before and after a change to it.

namespace quantscope::inline analysis {

/// For each layer of `after`, the index of the layer of that name in `before`.
std::vector<std::optional<size_t>> counterparts(const Analysis& before, const Analysis& after);

/// Whether both are comparisons with one reference, and at least half of the layers of one are the
/// other's too. The layers alone decide for a dump as the reference, and for an old bundle.
bool are_of_one_model(const Analysis& before, const Analysis& after);

}  // namespace quantscope::inline analysis
