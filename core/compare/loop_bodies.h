#pragma once

#include "core/compare/comparison.h"

namespace quantscope::compare {

/// Adds rows for the layers and weights inside the candidate's quantized loops, before each loop's
/// own row. They are measured on single iterations, from the reference's state.
void add_loop_bodies(const Comparison& comparison, const Host& host, Analysis& analysis);

}  // namespace quantscope::compare
