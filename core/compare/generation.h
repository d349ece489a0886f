#pragma once

#include "core/compare/comparison.h"

namespace quantscope::compare {

/// For a language model: adds its figures step by step, with each side on its own cache, and both
/// sides' greedy continuations. A note says why, if the models cannot be run so.
void add_generation(const Comparison& comparison, const Host& host, Analysis& analysis);

}  // namespace quantscope::compare
