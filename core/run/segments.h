#pragma once

#include <string>
#include <vector>

#include "core/graph/graph_index.h"
#include "core/run/runner.h"

namespace quantscope::inline run {

/// For whoever reduces every layer's tensor as it comes: segments of this size run as fast as the
/// whole graph, in far less memory.
inline constexpr uint64_t kHandySegment = 16 << 20;

/// The outputs of each session that a graph is to run in, in order. They hold all of `wanted`,
/// which nodes must compute, and perhaps other tensors for later sessions to start from.
std::vector<std::vector<std::string>> plan_segments(const GraphIndex& index,
                                                    const std::vector<std::string>& wanted,
                                                    const RunOptions& options);

}  // namespace quantscope::inline run
