#pragma once

#include <string>

#include "core/graph/graph.h"

// What every rewrite of a graph needs.

namespace quantscope::inline graph {

/// Hands out names that no tensor or node of a graph has, nor of the graphs nested in it.
class Names {
 public:
  explicit Names(const Graph& graph);

  /// `wish`, with a number after it if it is taken.
  std::string fresh(const std::string& wish);

 private:
  NameSet taken_;
};

/// Makes the node, and the graphs nested in it, read the new tensors in place of the old.
void redirect_reads(Node& node, const ByName<std::string>& old_to_new);

/// Gives a new name to each constant and each node's result that is among `names`.
void rename_definitions(Graph& graph, const NameSet& names,
                        const std::function<std::string(const std::string&)>& new_name);

/// Puts each node behind the one that writes its first input.
void insert_behind_writers(Graph& graph, ByName<Node> by_input);

/// Drops the Identity nodes that write `tensors`. Outputs of the graph keep their names, for which
/// a few such nodes have to stay. Returns each name that is gone, with the one that replaces it.
ByName<std::string> drop_identities(Graph& graph, const NameSet& tensors);

/// Drops the nodes, constants and types that no output needs. Returns how many nodes those were.
size_t drop_unused(Graph& graph);

}  // namespace quantscope::inline graph
