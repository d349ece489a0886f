#pragma once

#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope {

/// Sets `verdict` and `first_divergence` from the measurements.
void judge(Analysis& analysis);

/// Worst first: those that add non-finite values, then by isolated SQNR, or by accumulated SQNR
/// where there is no isolated one.
std::vector<const LayerResult*> rank_layers(const Analysis& analysis);

}  // namespace quantscope
