// One layer of one dumped sample, once more. Each gives nothing if that sample has no such layer,
// and throws InputError for a file that cannot be read.

#pragma once

#include <optional>
#include <string>

#include "core/compare/layer_case.h"
#include "core/dumps/match/two_dumps/dump_pairs.h"
#include "core/dumps/replay/dump_comparison.h"
#include "core/metrics/layer_tally.h"

namespace quantscope::dumps {

std::optional<metrics::RecomputedLayer> rerun(const DumpComparison& comparison,
                                              const std::string& tensor, size_t index);
/// From the model, with the device's values for inputs.
std::optional<compare::LayerCase> cut_out(const DumpComparison& comparison,
                                          const std::string& tensor, size_t index);
std::optional<metrics::RecomputedLayer> rerun(const Dump& reference, const Dump& candidate,
                                              const DumpPairs& pairs, const std::string& tensor,
                                              size_t index);

}  // namespace quantscope::dumps
