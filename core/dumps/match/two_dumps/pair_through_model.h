#pragma once

#include "core/dumps/match/dump_alignment.h"
#include "core/dumps/match/two_dumps/dump_pairs.h"

namespace quantscope::dumps {

/// Pairs the files of two dumps that hold the same tensor of a model.
DumpPairs pair_through_model(const SteppedModel& model, const DumpAlignment& reference,
                             const DumpAlignment& candidate);

}  // namespace quantscope::dumps
