// An input that is prepared wrongly, where the samples and not the encodings show it.

#pragma once

#include <optional>

#include "core/diagnose/label_check.h"
#include "core/diagnose/laboratory.h"
#include "core/diagnose/prescription.h"

namespace quantscope {

/// If the candidate does better on the reference's inputs, which are `proof`'s, than on its `own`.
std::optional<Finding> finding_between_sides(const Laboratory& laboratory, const Examiner& proof,
                                             const Samples& own, const Invocation& invocation);

/// With a proof if there is a `laboratory`, and the quantized model gains too.
Finding finding_from_labels(const BetterInput& better, const Samples& given,
                            const Laboratory* laboratory, const Invocation& invocation,
                            const Host& host);

}  // namespace quantscope
