#pragma once

#include "core/quantize/judge.h"
#include "core/targets/import.h"

namespace quantscope {

/// A prepared model with encodings that the target keeps, and as much of its accuracy as the
/// samples let it save. The judge's original is the model with its activations unrounded.
Imported repair(const EncodedModel& model, const Target& target, const CalibrationSet& samples,
                const Judge& judge, const Host& host, std::vector<PassResult>& steps,
                bool may_equalize = true);

}  // namespace quantscope
