#include "core/run/unsigned_pairs.h"

#include <utility>

#include "core/graph/code_shift.h"
#include "core/graph/graph_index.h"
#include "core/tensor/convert.h"

namespace quantscope::inline run {
namespace {

const Tensor* signed_zero_point(const Graph& graph, const Node& node) {
  const Tensor* zero_point = graph.constant(node.input(2));
  const bool fits =
      zero_point && zero_point->type() == ElementType::int8 && zero_point->size() == 1;
  return fits ? zero_point : nullptr;
}

void shift_zero_point(Graph& graph, Node& node) {
  const Tensor& zero_point = graph.constants.at(node.inputs[2]);
  const auto shifted = static_cast<uint8_t>(to_vector<int32_t>(zero_point)[0] + kUnsignedShift);
  node.inputs[2] += "#unsigned";
  graph.constants.emplace(node.inputs[2], Tensor::of<uint8_t>(zero_point.shape(), {shifted}));
  node.attributes.erase("output_dtype");
}

}  // namespace

NameSet lone_signed_pairs(const Graph& graph) {
  const GraphIndex index(graph);
  NameSet codes;
  for (const Node& node : graph.nodes) {
    const std::string& name = node.outputs[0];
    if (node.op_type != "QuantizeLinear" || !signed_zero_point(graph, node) ||
        index.readers(name).size() != 1 || index.is_output(name)) {
      continue;
    }
    const Node& partner = *index.readers(name)[0];
    if (partner.op_type != "DequantizeLinear" || !signed_zero_point(graph, partner)) continue;
    const std::string& values = partner.outputs[0];
    ptrdiff_t uses = index.is_output(values) ? 1 : 0;
    for (const Node* reader : index.readers(values)) {
      uses += std::ranges::count(reader->inputs, values);
    }
    if (uses == 1) codes.insert(name);
  }
  return codes;
}

Model with_unsigned_pairs(Model model, const NameSet& codes) {
  Graph& graph = model.graph;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const std::string output = node.outputs[0];
    const bool writes = codes.contains(output);
    if (writes || codes.contains(node.input(0))) {
      (writes ? node.outputs : node.inputs)[0] += "#unsigned";
      shift_zero_point(graph, node);
    }
    graph.nodes.push_back(std::move(node));
    if (writes) add_code_shift(graph, output + "#unsigned", output, ElementType::int8);
  }
  return model;
}

}  // namespace quantscope::inline run
