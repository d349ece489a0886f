#include "core/graph/layers.h"

#include <unordered_map>

#include "core/graph/operators.h"

namespace quantscope::inline graph {
namespace {

/// Larger than any list of sizes or scales that shape arithmetic reads.
constexpr size_t kLargestParameter = 16;

bool is_trained(const Graph& graph, const std::string& constant) {
  const auto type = graph.types.find(constant);
  return type != graph.types.end() && is_float(type->second.element) && type->second.shape &&
         element_count(*type->second.shape) > kLargestParameter;
}

/// Whether the node is an activation of `tensor` that depends on no other layer.
bool activates(const Node& node, const std::string& tensor, const GraphIndex& index) {
  const auto varies = [&](const std::string& limit) {
    return index.producer(limit) || std::ranges::count(index.graph().inputs, limit) > 0;
  };
  return clamps(node.op_type) && node.input(0) == tensor && !varies(node.input(1)) &&
         !varies(node.input(2));
}

}  // namespace

std::string_view Layer::op_type() const {
  return is_input() ? "Input" : std::string_view(nodes.front()->op_type);
}

std::string_view Layer::kind() const { return canonical_operator(op_type()); }

std::vector<Layer> find_layers(const Graph& graph) {
  const GraphIndex index(graph);
  std::vector<Layer> layers;
  std::unordered_map<std::string, size_t> layer_of;
  const auto add = [&](Layer layer) {
    layer.is_output = index.is_output(layer.tensor);
    for (const size_t input : layer.inputs) {
      std::vector<size_t>& readers = layers[input].readers;
      if (readers.empty() || readers.back() != layers.size()) readers.push_back(layers.size());
      layer.data_shapes_it |= layers[input].data_shapes_it;
    }
    layer_of.emplace(layer.tensor, layers.size());
    layers.push_back(std::move(layer));
  };
  for (const std::string& input : graph.inputs) add({.tensor = input});

  std::set<const Node*> folded;
  for (const Node& node : graph.nodes) {
    if (reads_shape_only(node) || folded.contains(&node)) continue;
    Layer common{.nodes = {&node}, .data_shapes_it = filters(node.op_type)};
    for (const std::string& operand : node.reads()) {
      if (const auto source = layer_of.find(operand); source != layer_of.end()) {
        common.inputs.push_back(source->second);
      } else if (!index.producer(operand)) {
        common.constants.push_back(operand);
      }
    }
    // A position table that is cut to the input's length is a layer, though it reads no other.
    const auto trained = [&](const std::string& name) { return is_trained(graph, name); };
    if (common.inputs.empty() && std::ranges::none_of(common.constants, trained)) continue;

    for (size_t i = 0; i < node.outputs.size(); ++i) {
      Layer layer = common;
      layer.output_index = i;
      layer.tensor = node.outputs[i];
      if (index.readers(layer.tensor).empty() && !index.is_output(layer.tensor)) continue;
      for (const Node* next = index.sole_reader(layer.tensor);
           next && activates(*next, layer.tensor, index); next = index.sole_reader(layer.tensor)) {
        folded.insert(next);
        layer.nodes.push_back(next);
        layer.tensor = next->outputs[0];
      }
      add(std::move(layer));
    }
  }
  return layers;
}

}  // namespace quantscope::inline graph
