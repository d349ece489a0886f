#include "core/run/half_precision.h"

#include <utility>

#include "core/graph/graph_index.h"
#include "core/graph/operators.h"

namespace quantscope {
namespace {

bool is_half(ElementType type) { return is_float(type) && bits_of(type) == 16; }

Node cast(const std::string& from, const std::string& to, ElementType type) {
  return {.op_type = "Cast",
          .inputs = {from},
          .outputs = {to},
          .attributes = {{"to", static_cast<int64_t>(type)}}};
}

bool computes_in_half(const Graph& graph, const Node& node) {
  const auto half = [&](const std::string& name) { return is_half(graph.element_type(name)); };
  const auto typed = [&](const std::string& name) {
    return name.empty() || graph.element_type(name) != ElementType::undefined;
  };
  const bool names_its_own_types =
      is_one_of(node.op_type, {"Cast", "CastLike", "Identity", "If", "Loop", "Scan", "EyeLike"}) ||
      is_random(node.op_type) || node.op_type.ends_with("uantizeLinear");
  return !names_its_own_types && !reads_shape_only(node) &&
         std::ranges::any_of(node.inputs, half) && typed(node.outputs[0]) &&
         (node.op_type == "Dropout" || std::ranges::all_of(node.outputs, typed));
}

}  // namespace

Graph round_after_every_node(Graph graph) {
  NameSet widened;
  for (Node& node : std::exchange(graph.nodes, {})) {
    std::vector<Node> roundings;
    if (computes_in_half(graph, node)) {
      for (std::string& input : node.inputs) {
        if (!is_half(graph.element_type(input))) continue;
        const std::string narrow = std::exchange(input, input + "#widened");
        if (widened.insert(narrow).second) {
          graph.nodes.push_back(cast(narrow, input, ElementType::float32));
        }
      }
      for (std::string& output : node.outputs) {
        const ElementType type = graph.element_type(output);
        if (!is_half(type)) continue;
        const std::string narrow = std::exchange(output, output + "#unrounded");
        roundings.push_back(cast(output, narrow, type));
      }
    }
    graph.nodes.push_back(std::move(node));
    std::ranges::move(roundings, std::back_inserter(graph.nodes));
  }
  return graph;
}

}  // namespace quantscope
