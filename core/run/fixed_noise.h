#pragma once

#include "core/graph/graph.h"

namespace quantscope::inline run {

/// The first with a Range operator.
inline constexpr int64_t kFirstOpsetWithFixedNoise = 11;

/// Makes each random node yield the same numbers in every run and session, so that two models draw
/// the same noise. The numbers follow from the node's name, which quantizers keep.
Graph with_fixed_noise(Graph graph);

}  // namespace quantscope::inline run
