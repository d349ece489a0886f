#include "core/run/unsigned_weights.h"

#include <utility>

namespace quantscope {
namespace {

// Among QLinearMatMul's inputs.
constexpr size_t kInputZeroPoint = 2;
constexpr size_t kWeights = 3;
constexpr size_t kWeightZeroPoint = 5;

bool mixes_signs(const Graph& graph, const Node& node) {
  return node.op_type == "QLinearMatMul" &&
         graph.element_type(node.input(kInputZeroPoint)) == ElementType::uint8 &&
         graph.element_type(node.input(kWeightZeroPoint)) == ElementType::int8;
}

/// As nodes, which the runtime folds if the codes are constant.
void add_shift(Graph& graph, const std::string& from, const std::string& to) {
  const std::string wide = from + "#wide";
  const std::string shift = from + "#shift";
  const std::string shifted = from + "#shifted";
  graph.constants.emplace(shift, Tensor::of<int32_t>({}, {128}));
  graph.nodes.push_back(cast_node(from, wide, ElementType::int32));
  graph.nodes.push_back({.op_type = "Add", .inputs = {wide, shift}, .outputs = {shifted}});
  graph.nodes.push_back(cast_node(shifted, to, ElementType::uint8));
}

}  // namespace

Graph with_unsigned_weights(Graph graph) {
  NameSet shifted;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (mixes_signs(graph, node)) {
      for (const size_t operand : {kWeights, kWeightZeroPoint}) {
        std::string& input = node.inputs[operand];
        const std::string original = std::exchange(input, input + "#unsigned");
        if (shifted.insert(original).second) add_shift(graph, original, input);
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

}  // namespace quantscope
