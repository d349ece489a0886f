#include "core/graph/branches.h"

#include <utility>

#include "core/graph/edit.h"

namespace quantscope::inline graph {
namespace {

const Graph* branch_of(const Node& node, bool condition) {
  const auto* branch =
      node.find<std::shared_ptr<const Graph>>(condition ? "then_branch" : "else_branch");
  return branch && (*branch)->outputs.size() == node.outputs.size() ? branch->get() : nullptr;
}

void append(const Node& node, const Branches& taken, Graph& graph) {
  const auto condition = is_branching(node) ? taken.find(node.outputs[0]) : taken.end();
  if (condition == taken.end()) {
    graph.nodes.push_back(node);
    return;
  }
  const Graph& branch = *branch_of(node, condition->second);
  graph.constants.insert(branch.constants.begin(), branch.constants.end());
  graph.types.insert(branch.types.begin(), branch.types.end());
  for (const Node& inner : branch.nodes) append(inner, taken, graph);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    graph.nodes.push_back(
        {.op_type = "Identity", .inputs = {branch.outputs[i]}, .outputs = {node.outputs[i]}});
  }
}

}  // namespace

bool is_branching(const Node& node) {
  return node.op_type == "If" && node.domain.empty() && !node.input(0).empty() &&
         branch_of(node, true) && branch_of(node, false);
}

Graph inline_branches(Graph graph, const Branches& taken) {
  const std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (const Node& node : nodes) append(node, taken, graph);
  if (taken.empty()) return graph;
  // A node's name had to be unique only within its branch.
  Names names(graph);
  NameSet seen;
  for (Node& node : graph.nodes) {
    if (!node.name.empty() && !seen.insert(node.name).second) node.name = names.fresh(node.name);
  }
  return graph;
}

}  // namespace quantscope::inline graph
