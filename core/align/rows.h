#pragma once

#include <vector>

#include "core/align/alignment.h"
#include "core/analysis/analysis.h"

// An alignment in the words of an analysis.

namespace quantscope::align {

/// An input keeps its own name, where a layer takes that of its quantizer's output.
const std::string& row_name(const ProbedModel& reference, const LayerPair& pair);

/// A pair's row, without measurements.
LayerResult describe_row(const ProbedModel& reference, const ProbedModel& candidate,
                         const Alignment& alignment, size_t pair);

/// The layers of both sides that have no counterpart, each with the reason.
std::vector<Unmatched> unmatched_layers(const ProbedModel& reference, const ProbedModel& candidate,
                                        const Alignment& alignment);

}  // namespace quantscope::align
