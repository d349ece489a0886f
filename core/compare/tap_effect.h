#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/output_pairs.h"
#include "core/compare/plan.h"

namespace quantscope::compare {

/// Exposing tensors can change what a runtime fuses. Runs the candidate once more on the probed
/// sample with none exposed, and returns a warning if that moves an output's error much.
std::optional<std::string> check_untouched(const Runtime& runtime, const Plan& plan,
                                           const std::vector<metrics::OutputPair>& outputs,
                                           const SampleInputs& probed);

}  // namespace quantscope::compare
