// Attention shuts positions out by adding −10,000 or less to their scores. In a range, such a value
// would leave the scores one code.

#pragma once

#include "core/graph/graph.h"

namespace quantscope::inline graph {

inline constexpr float kMildestMask = -9000;

/// Constants of that kind, and the tensors that they may reach, whatever the data.
NameSet masked_tensors(const Graph& graph);

}  // namespace quantscope::inline graph
