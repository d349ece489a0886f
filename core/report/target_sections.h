// What a report says of a simulated target.

#pragma once

#include "core/report/outline.h"

namespace quantscope::report::outline {

/// What the model gives as it is, on the target, fixed, and in the target's other modes.
Section target_losses(const Analysis& analysis);
/// How to get each of those modes.
Section target_options(const Analysis& analysis);
/// The costliest first, or else those whose scale changes most.
Section worst_changes(const Analysis& analysis, size_t limit);
Section obstacles(const Analysis& analysis, size_t limit);

Section all_changes(const Analysis& analysis);
Section all_obstacles(const Analysis& analysis);
Section all_runtime_nodes(const Analysis& analysis);

}  // namespace quantscope::report::outline
