#pragma once

#include <functional>

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// Calls `rewrite` on the model, and then on each graph that is nested in it as on a model of its
/// own: what it reads from outside are inputs and constants there. `rewrite` must keep the inputs,
/// the outputs and the opsets of such a model, and may change anything else.
void rewrite_every_graph(Model& model, const std::function<void(Model&, bool is_nested)>& rewrite);

/// Of the graph and of those nested in it.
std::vector<const Node*> all_nodes(const Graph& graph);

}  // namespace quantscope::inline graph
