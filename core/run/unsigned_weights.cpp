#include "core/run/unsigned_weights.h"

#include <utility>

#include "core/graph/code_shift.h"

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

}  // namespace

Graph with_unsigned_weights(Graph graph) {
  NameSet shifted;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (mixes_signs(graph, node)) {
      for (const size_t operand : {kWeights, kWeightZeroPoint}) {
        std::string& input = node.inputs[operand];
        const std::string original = std::exchange(input, input + "#unsigned");
        if (shifted.insert(original).second) {
          add_code_shift(graph, original, input, ElementType::uint8);
        }
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

}  // namespace quantscope
