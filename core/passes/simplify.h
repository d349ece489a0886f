#pragma once

#include <span>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/passes/cleanups/cleanups.h"

namespace quantscope::passes {

/// Runs them in turn until none finds more. Returns how many nodes each removed.
std::vector<size_t> clean_up(Model& model, std::span<const Cleanup> cleanups,
                             const Runtime& runtime);

/// With the clean-ups that every quantizer makes, and no more: saved statistics and other tools'
/// encodings name the tensors that these leave. Lists those that changed something.
std::vector<PassResult> simplify(Model& model, const Runtime& runtime);

}  // namespace quantscope::passes
