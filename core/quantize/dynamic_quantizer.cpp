#include <format>
#include <map>

#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/quantize/encode.h"
#include "core/quantize/hazards.h"
#include "core/quantize/placement.h"
#include "core/quantize/quantizer.h"

namespace quantscope::quantize {
namespace {

/// A constant operand that holds weights, and the axis of its output channels.
struct WeightOperand {
  size_t index;
  size_t axis;
};

std::vector<WeightOperand> weight_operands(const Node& node, const Graph& graph) {
  if (!node.domain.empty()) return {};
  if (is_one_of(node.op_type, {"LSTM", "GRU", "RNN"})) return {{1, 1}, {2, 1}};
  const Tensor* weight = graph.constant(node.input(1));
  const auto matrix = weight ? WeightMatrix::of(node, weight->shape()) : std::nullopt;
  if (!matrix) return {};
  return {{1, matrix->output_axis()}};
}

/// By their first outputs: the nodes that were named, and the products whose bias or clamp was.
NameSet nodes_in_float(const Graph& graph, const NameSet& named) {
  NameSet nodes = named;
  const auto is_named = [&](const Node* node) { return named.contains(node->outputs[0]); };
  for (const Layer& layer : place_quantizers(graph)) {
    if (std::ranges::any_of(layer.nodes, is_named)) nodes.insert(layer.head().outputs[0]);
  }
  return nodes;
}

}  // namespace

EncodedModel quantize_dynamically(Model model, const QuantizeContext& context) {
  Graph& graph = model.graph;
  Encodings encodings;
  Names names(graph);
  std::map<std::pair<std::string, size_t>, std::string> copies;  // by constant and axis
  const Graph before = graph;
  const GraphIndex index(before);
  const NameSet in_float = nodes_in_float(graph, context.settings.float_nodes);
  for (Node& node : graph.nodes) {
    if (in_float.contains(node.outputs[0])) continue;
    for (const auto [operand, axis] : weight_operands(node, graph)) {
      const std::string name = node.input(operand);
      const Tensor* weight = graph.constant(name);
      if (!weight || weight->type() != ElementType::float32 || !is_finite(*weight)) continue;
      // Other readers may want it exact, or scaled along another axis.
      std::string& copy = copies[{name, axis}];
      if (copy.empty()) {
        copy = index.sole_reader(name) ? name : names.fresh(name);
        graph.constants.emplace(copy, *weight);
        encodings.tensors.emplace(copy, encode_weight(*weight, axis, context.settings));
      }
      node.inputs[operand] = copy;
      if (node.is("MatMul") && bits_of(encodings.tensors.at(copy).type) == 8) {
        encodings.nodes[node.outputs[0]] = {ElementType::uint8};
      }
    }
  }

  if (!encodings.tensors.empty()) {
    context.steps.push_back({.name = "quantize_dynamically",
                             .changed = encodings.tensors.size(),
                             .summary = std::format("encoded {}, and the inputs of {}",
                                                    counted(encodings.tensors.size(), "weight"),
                                                    counted(encodings.nodes.size(), "MatMul"))});
  }
  return {std::move(model), std::move(encodings)};
}

}  // namespace quantscope::quantize
