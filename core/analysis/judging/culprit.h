#pragma once

#include <optional>
#include <string>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// The first layer, in graph order, with NaN or infinity that the reference does not have.
const LayerResult* first_non_finite_layer(const Analysis& analysis);

/// The end of a bad verdict's summary: the layer to look at first, and what stands out about it.
/// Nothing if no layer has any error. Expects `first_divergence` to be set.
std::optional<std::string> describe_culprit(const Analysis& analysis);

}  // namespace quantscope::inline analysis
