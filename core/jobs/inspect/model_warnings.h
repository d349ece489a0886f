#pragma once

#include <string>
#include <vector>

#include "core/encodings/lifting/lift.h"

namespace quantscope::jobs {

/// What a model's constants and operators alone show to be wrong or risky: a sentence for each
/// kind of trouble, with the first tensors that have it.
std::vector<std::string> model_warnings(const Graph& graph, const Lifted& lifted);

}  // namespace quantscope::jobs
