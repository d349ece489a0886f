// The graphs within If, Loop and Scan nodes, as models of their own.

#pragma once

#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// A graph within a node of another: a Loop's or a Scan's body, or an If's branch.
struct NestedPlace {
  size_t node = 0;  ///< among the nodes that have such graphs
  std::string attribute;

  auto operator<=>(const NestedPlace&) const = default;
};

bool is_control_flow(const Node& node);
/// The If, Loop and Scan nodes, in graph order.
std::vector<const Node*> holders_in(const Graph& graph);
/// Of all their graphs.
std::vector<NestedPlace> nested_places(const Graph& graph);
Node& holder_at(Graph& graph, const NestedPlace& place);
const Graph& graph_in(const Node& holder, const NestedPlace& place);

/// Its inputs are the graph's own, and then what it reads from outside. The outer nodes that give
/// it constants or quantize its operands move into it, so a float model and its quantized twin are
/// left with the same inputs.
Model detached(Model outer, const NestedPlace& place);
/// The inverse, for a `part` that may have been edited.
Model with_nested(Model whole, const NestedPlace& place, Model part);

}  // namespace quantscope::inline graph
