#pragma once

#include "core/calibrate/statistics.h"
#include "core/graph/graph.h"

// Attention shuts positions out by adding −10,000 or less to their scores. In a range, such a value
// would leave the scores one code.

namespace quantscope::calibrate {

/// Constants of that kind, and the tensors that they may reach, whatever the data.
NameSet masked_tensors(const Graph& graph);

/// Whether some values lie far below all others, with nothing in between.
bool shows_a_mask(const TensorStatistics& seen);

}  // namespace quantscope::calibrate
