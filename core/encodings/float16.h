#pragma once

#include "core/graph/graph.h"

// Between a float32 model and one in which some nodes, each named by its first output, compute in
// float16. Inputs and outputs keep their types, behind Cast nodes.

namespace quantscope::inline encodings {

/// Whether the node computes on float32, in a way that has a float16 form. The graph needs types.
bool has_float16_form(const Node& node, const Graph& graph);

void narrow_to_float16(Model& model, const NameSet& nodes);

/// Every tensor and attribute in float16, in nested graphs too, and the inputs and outputs as well.
void widen_everything(Graph& graph);

/// Returns the nodes of the main graph that were in float16.
NameSet widen_to_float32(Model& model);

}  // namespace quantscope::inline encodings
