// An input that is prepared wrongly, where the samples and not the encodings show it.

#pragma once

#include <optional>

#include "core/diagnose/label_check.h"
#include "core/diagnose/remedy.h"
#include "core/search/context.h"

namespace quantscope::diagnose {

/// If the candidate does better on the reference's inputs, which are `proof`'s, than on its `own`.
std::optional<Finding> finding_between_sides(const search::SearchContext& search,
                                             const search::Evaluator& proof, const Samples& own,
                                             const Invocation& invocation);

/// With a proof if there is a `search`, and the quantized model gains too.
Finding finding_from_labels(const BetterInput& better, const Samples& given,
                            const search::SearchContext* search, const Invocation& invocation,
                            const Host& host);

}  // namespace quantscope::diagnose
