#pragma once

#include <span>

#include "core/analysis/analysis.h"
#include "core/quantize/editable_pair.h"

namespace quantscope::diagnose {

/// Sums the layers' impacts by role and by block, if the model has blocks.
void add_impact_shares(std::span<const quantize::PairedLayer> layers,
                       std::span<const double> impacts, Analysis& analysis);

}  // namespace quantscope::diagnose
