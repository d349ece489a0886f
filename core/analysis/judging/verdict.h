#pragma once

#include <optional>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/analysis/judging/status.h"

namespace quantscope::inline analysis {

/// Sets `verdict` and `first_divergence` from the measurements and the gaps, and adds the gap of
/// too few samples.
void judge(Analysis& analysis);

/// Worst first: those that add non-finite values, then by isolated SQNR, or by accumulated SQNR
/// where there is no isolated one. Reshapes that only repeat their input's error come last.
std::vector<const LayerResult*> rank_by_own_error(const Analysis& analysis);
/// The blamed layer first. Then by impact on the outputs where that was measured, and otherwise
/// likewise.
std::vector<const LayerResult*> rank_layers(const Analysis& analysis);
/// Whether it is where a dump first diverges, or else the first layer of the first finding.
bool is_blamed(const LayerResult& layer, const Analysis& analysis);

/// The layer that a reader should look at first; null if there are no layers.
const LayerResult* prime_suspect(const Analysis& analysis);

/// A weight's SQNR is that of its widest channels; this shows what became of the others.
std::optional<double> median_channel_db(const WeightResult& weight);

/// Worst first: those that gain non-finite values, then by SQNR or the median channel's, if lower.
std::vector<const WeightResult*> rank_weights(const Analysis& analysis);
/// Worst first: those that gain non-finite values, then by SQNR.
std::vector<const OutputResult*> rank_outputs(const Analysis& analysis);

}  // namespace quantscope::inline analysis
