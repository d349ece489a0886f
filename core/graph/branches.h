#pragma once

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// For some If nodes, each named by its first output, whether the condition holds.
using Branches = ByName<bool>;

bool is_branching(const Node& node);

/// Replaces those If nodes by the nodes of the branch that they take.
Graph inline_branches(Graph graph, const Branches& taken);

}  // namespace quantscope::inline graph
