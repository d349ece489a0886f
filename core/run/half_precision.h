#pragma once

#include "core/graph/graph.h"

namespace quantscope::inline run {

/// Makes every float16 or bfloat16 node compute in float32 and round its results, as hardware with
/// wide accumulators does. Left alone, ONNX Runtime's CPU provider keeps whole chains in float32
/// and so hides overflow. Nodes whose types are not known stay as they are.
Graph round_after_every_node(Graph graph);

}  // namespace quantscope::inline run
