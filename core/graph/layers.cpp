#include "core/graph/layers.h"

#include <ranges>
#include <unordered_map>

#include "core/graph/constants.h"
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

/// Whether the node is an activation of the layer that depends on no other layer.
bool activates(const Node& node, const Layer& layer, const GraphIndex& index,
               const FusionPolicy& policy) {
  if (node.input(0) != layer.tensor) return false;
  if (node.is("LeakyRelu")) return policy.leaky_relu && !clamps(layer.nodes.back()->op_type);
  const auto varies = [&](const std::string& limit) {
    return (index.producer(limit) && !constant_value(index, limit)) ||
           std::ranges::count(index.graph().inputs, limit) > 0;
  };
  return clamps(node.op_type) && !varies(node.input(1)) && !varies(node.input(2));
}

void add_node(Layer& layer, const Node& node, size_t output_index, const GraphIndex& index) {
  layer.nodes.push_back(&node);
  layer.tensor = node.outputs[output_index];
  if (const auto bounds = clamps(node.op_type) ? clamp_bounds(node, index) : std::nullopt) {
    layer.clamp = {std::clamp(layer.clamp.min, bounds->min, bounds->max),
                   std::clamp(layer.clamp.max, bounds->min, bounds->max)};
  }
}

}  // namespace

std::string_view Layer::op_type() const {
  return is_input() ? "Input" : std::string_view(nodes.front()->op_type);
}

std::string_view Layer::kind() const { return canonical_operator(op_type()); }

std::span<const std::string> Layer::operands() const {
  return std::span(head().inputs)
      .first(std::min(coded_operand_count(head()), head().inputs.size()));
}

Layer layer_at(const Node& head, size_t output_index, const GraphIndex& index,
               const FusionPolicy& policy) {
  const auto is_encoded = [&](const std::string& name) {
    return policy.is_encoded && policy.is_encoded(name);
  };
  Layer layer{.output_index = output_index, .linear = LinearLayer::of(head, index)};
  add_node(layer, head, output_index, index);
  if (const std::optional<size_t> add = layer.linear ? layer.linear->bias_add() : std::nullopt) {
    policy.bias && !is_encoded(layer.tensor) ? add_node(layer, index.graph().nodes[*add], 0, index)
                                             : layer.linear.value().leave_out_bias_add();
  }
  while (!is_encoded(layer.tensor)) {
    const Node* next = index.sole_reader(layer.tensor);
    if (!next || !activates(*next, layer, index, policy)) break;
    add_node(layer, *next, 0, index);
  }
  layer.is_quantized = is_encoded(layer.tensor) && !head.inputs.empty() &&
                       std::ranges::all_of(layer.operands(), is_encoded);
  return layer;
}

std::vector<Layer> find_layers(const Graph& graph) {
  const GraphIndex index(graph);
  std::vector<Layer> layers;
  std::unordered_map<std::string, size_t> layer_of;
  const auto add = [&](Layer layer) {
    layer.is_output = index.is_output(layer.tensor);
    for (const size_t input : layer.inputs) {
      std::vector<size_t>& readers = layers[input].readers;
      if (readers.empty() || readers.back() != layers.size()) readers.push_back(layers.size());
      layer.follows_a_product |= layers[input].follows_a_product;
      layer.data_shapes_it |= layers[input].data_shapes_it;
    }
    layer_of.emplace(layer.tensor, layers.size());
    layers.push_back(std::move(layer));
  };
  for (const std::string& input : graph.inputs) add({.tensor = input});

  // A size that is merely passed in is the same on both sides of a comparison.
  const auto has_predicted_size = [&](const Node& node) {
    const size_t first = first_size_operand(node.op_type).value_or(node.inputs.size());
    return std::ranges::any_of(node.inputs | std::views::drop(first), [&](const std::string& name) {
      return layer_of.contains(name) && layers[layer_of.at(name)].follows_a_product;
    });
  };
  std::set<const Node*> folded;
  for (const Node& node : graph.nodes) {
    if (reads_shape_only(node) || folded.contains(&node)) continue;
    std::vector<size_t> inputs;
    std::vector<std::string> constants;
    for (const std::string& operand : node.reads()) {
      if (const auto source = layer_of.find(operand); source != layer_of.end()) {
        inputs.push_back(source->second);
      } else if (!index.producer(operand)) {
        constants.push_back(operand);
      }
    }
    // A position table that is cut to the input's length is a layer, though it reads no other.
    const auto trained = [&](const std::string& name) { return is_trained(graph, name); };
    if (inputs.empty() && std::ranges::none_of(constants, trained)) continue;

    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (index.readers(node.outputs[i]).empty() && !index.is_output(node.outputs[i])) continue;
      Layer layer = layer_at(node, i, index, {});
      layer.inputs = inputs;
      layer.constants = constants;
      layer.follows_a_product = multiplies_matrices(node.op_type);
      layer.data_shapes_it = filters(node.op_type) || has_predicted_size(node);
      folded.insert(layer.nodes.begin(), layer.nodes.end());
      add(std::move(layer));
    }
  }
  return layers;
}

}  // namespace quantscope::inline graph
