#pragma once

#include "core/search/judge.h"
#include "core/targets/import.h"

namespace quantscope::search {

/// A prepared model with encodings that the target keeps, and as much of its accuracy as the
/// samples let it save. The judge's original is the model with its activations unrounded.
targets::Imported repair(const EncodedModel& model, const targets::Target& target,
                         const SampleSet& samples, const Judge& judge, const Host& host,
                         std::vector<PassResult>& steps, bool may_equalize = true);

}  // namespace quantscope::search
