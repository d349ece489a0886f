#pragma once

#include <vector>

#include "core/align/alignment.h"
#include "core/analysis/analysis.h"

// An alignment in the words of an analysis.

namespace quantscope::align {

/// An input keeps its own name, where a layer takes that of its quantizer's output.
const std::string& row_name(const ProbedModel& reference, const LayerPair& pair);

/// The pair whose row also stands for this one: that of the last step of a spelled-out operator, or
/// the pair itself.
size_t pair_of_row(const ProbedModel& reference, const Alignment& alignment, size_t pair);

/// A pair's row, without measurements. With `joins_steps`, it is that of all the steps that it
/// ends.
LayerResult describe_row(const ProbedModel& reference, const ProbedModel& candidate,
                         const Alignment& alignment, size_t pair, bool joins_steps);

/// The layers of both sides that have no counterpart, each with the reason.
std::vector<Unmatched> unmatched_layers(const ProbedModel& reference, const ProbedModel& candidate,
                                        const Alignment& alignment);

}  // namespace quantscope::align
