// What a report says of size, speed and accuracy in a deployment on the machine that made it.

#pragma once

#include "core/report/outline.h"

namespace quantscope::report::outline {

/// That the model is slower than the reference, less accurate on the runtime's kernels, or fails.
std::vector<std::string> deployment_warnings(const Analysis& analysis);
Section as_deployed(const Analysis& analysis);
Section all_float_nodes(const Analysis& analysis);

}  // namespace quantscope::report::outline
