#include "core/run/half_precision.h"

#include <utility>

#include "core/graph/graph_index.h"
#include "core/graph/operators.h"

namespace quantscope::inline run {
namespace {

bool is_half(ElementType type) { return is_float(type) && bits_of(type) == 16; }

/// A graph with those around it, whose tensors it may read.
struct Scope {
  const Graph& graph;
  const Scope* outer;
  /// A subgraph may not reuse a name of the graphs around it.
  std::string widened_suffix;

  ElementType type_of(const std::string& name) const {
    const ElementType type = graph.element_type(name);
    return type == ElementType::undefined && outer ? outer->type_of(name) : type;
  }
};

bool computes_in_half(const Scope& scope, const Node& node) {
  const auto half = [&](const std::string& name) { return is_half(scope.type_of(name)); };
  const auto typed = [&](const std::string& name) {
    return name.empty() || scope.type_of(name) != ElementType::undefined;
  };
  const bool names_its_own_types =
      is_one_of(node.op_type,
                {"Cast", "CastLike", "BitCast", "Identity", "If", "Loop", "Scan", "EyeLike"}) ||
      is_random(node.op_type) || node.op_type.ends_with("uantizeLinear");
  return !names_its_own_types && !reads_shape_only(node) &&
         std::ranges::any_of(node.inputs, half) && std::ranges::all_of(node.inputs, typed) &&
         typed(node.outputs[0]) &&
         (node.op_type == "Dropout" || std::ranges::all_of(node.outputs, typed));
}

void add_roundings(Graph& graph, const Scope* outer) {
  const Scope scope{graph, outer, outer ? outer->widened_suffix + "'" : "#widened"};
  NameSet widened;
  for (Node& node : std::exchange(graph.nodes, {})) {
    edit_subgraphs(node, [&](const std::string&, Graph& nested) { add_roundings(nested, &scope); });
    if (!computes_in_half(scope, node)) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    for (std::string& input : node.inputs) {
      if (!is_half(scope.type_of(input))) continue;
      const std::string narrow = std::exchange(input, input + scope.widened_suffix);
      if (widened.insert(narrow).second) {
        graph.nodes.push_back(cast_node(narrow, input, ElementType::float32));
      }
    }
    std::vector<Node> roundings;
    for (std::string& output : node.outputs) {
      const ElementType type = scope.type_of(output);
      if (!is_half(type)) continue;
      const std::string narrow = std::exchange(output, output + "#unrounded");
      roundings.push_back(cast_node(output, narrow, type));
    }
    graph.nodes.push_back(std::move(node));
    std::ranges::move(roundings, std::back_inserter(graph.nodes));
  }
}

}  // namespace

Graph round_after_every_node(Graph graph) {
  add_roundings(graph, nullptr);
  return graph;
}

}  // namespace quantscope::inline run
