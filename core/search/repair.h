#pragma once

#include "core/samples/data_split.h"
#include "core/search/evaluator.h"
#include "core/targets/import.h"

namespace quantscope::search {

/// A prepared model with encodings that the target keeps, and as much of its accuracy as the
/// samples let it save. The criterion has the target, and its reference is the model with its
/// activations unrounded.
targets::Imported repair(const EncodedModel& model, Criterion criterion, const DataSplit& split,
                         const Host& host, std::vector<PassResult>& steps, bool may_equalize);

}  // namespace quantscope::search
