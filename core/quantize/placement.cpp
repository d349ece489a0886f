#include "core/quantize/placement.h"

#include <map>
#include <ranges>

#include "core/graph/operators.h"
#include "core/quantize/gates.h"
#include "core/quantize/normalizations.h"

namespace quantscope::quantize {
namespace {

Role role_of_node(const Node& node) {
  const std::string& op = node.op_type;
  if (multiplies_matrices(op)) return Role::product;
  if (op == "Concat") return Role::concat;
  const auto mode = node.get<std::string>("mode", "nearest");
  return moves_elements(op) && (op != "Resize" || mode == "nearest") ? Role::pass_through
                                                                     : Role::elementwise;
}

bool has_integer_kernel(const Node& node, const Graph& graph) {
  const std::string& op = node.op_type;
  return node.domain.empty() &&
         (role_of_node(node) != Role::elementwise || pools(op) || clamps(op) ||
          (op == "Div" && graph.constant(node.input(1))) ||
          is_one_of(op,
                    {"Add", "Sub", "Mul", "Resize", "ReduceMean", "LeakyRelu", "PRelu", "Sigmoid",
                     "HardSigmoid", "HardSwish", "Gelu", "Tanh", "LRN", "BatchNormalization"}));
}

class Placer {
 public:
  Placer(const Graph& graph, Coverage coverage)
      : graph_(graph),
        index_(graph),
        coverage_(coverage),
        inputs_(graph.inputs.begin(), graph.inputs.end()),
        features_(learned_features(index_)) {
    for (const Normalization& normalization : find_normalizations(index_)) {
      settled_.insert(normalization.nodes.begin(), normalization.nodes.end());
      // A transformer's residual stream has channels a hundred times the size of the others.
      const Node* sum = index_.producer(normalization.input);
      if (sum && sum->is("Add")) settled_.insert(sum);
    }
  }

  std::vector<Layer> run() && {
    for (const Node& node : graph_.nodes) {
      if (settled_.contains(&node) || !has_integer_kernel(node, graph_)) continue;
      if (const auto enclosed = activation_between_factors(node, index_); !enclosed.empty()) {
        settled_.insert_range(enclosed);
        coded_.insert(enclosed.back()->outputs[0]);
        continue;
      }
      // A node that only moves codes has no output stage that could clamp them.
      const bool moves =
          role_of_node(node) == Role::pass_through || role_of_node(node) == Role::concat;
      Layer layer =
          layer_at(node, 0, index_,
                   {.bias = true, .is_encoded = [&](const auto& /*name*/) { return moves; }});
      // ONNX Runtime joins a Gemm and its activation into a float kernel, unless codes follow.
      layer.is_quantized = coverage_ == Coverage::all || !is_matrix_product(node.op_type) ||
                           (node.is("Gemm") && layer.nodes.size() > 1);
      // Rotary positions are such a product, and 8 bits would merge neighbouring ones.
      if (!layer.is_quantized && !features_.contains(layer.tensor)) continue;
      if (has_codes_to_read(layer)) add(std::move(layer));
    }
    return std::move(layers_);
  }

 private:
  bool has_codes_to_read(const Layer& layer) const {
    bool any_coded = false;
    bool all_could_be = true;
    for (const std::string& name : layer.operands()) {
      const bool is_coded = coded_.contains(name);
      const ElementType type = graph_.element_type(name);
      if (type != ElementType::float32 && type != ElementType::undefined) return false;
      any_coded |= is_coded;
      all_could_be &= is_coded || graph_.constant(name) || inputs_.contains(name);
    }
    return role_of_node(layer.head()) == Role::product || (any_coded && all_could_be);
  }

  void add(Layer layer) {
    settled_.insert(layer.nodes.begin(), layer.nodes.end());
    for (const std::string& name : results_of(layer)) coded_.insert(name);
    // What a product reads is there as codes for others too, as a skip connection needs it.
    if (role_of_node(layer.head()) == Role::product && layer.is_quantized)
      coded_.insert(layer.head().input(0));
    layers_.push_back(std::move(layer));
  }

  const Graph& graph_;
  GraphIndex index_;
  Coverage coverage_;
  NameSet inputs_;
  NameSet features_;
  std::set<const Node*> settled_;  ///< in float, or part of an earlier layer
  NameSet coded_;
  std::vector<Layer> layers_;
};

/// Moving codes gains nothing if they are then decoded, and a Concat would force one scale on
/// things as unlike as boxes and scores. Nor is a last average rounded: it is finer than its input.
void drop_idle_layers(std::vector<Layer>& layers, Coverage coverage) {
  NameSet read_as_codes;
  const auto is_read = [&](const std::string& name) { return read_as_codes.contains(name); };
  for (Layer& layer : layers | std::views::reverse) {
    const Role role = role_of_node(layer.head());
    const bool moves = role == Role::pass_through || role == Role::concat || pools(layer.op_type());
    const bool is_optional = coverage == Coverage::products ? role != Role::product : moves;
    if (is_optional && std::ranges::none_of(results_of(layer), is_read)) {
      layer.nodes.clear();
      continue;
    }
    read_as_codes.insert(layer.operands().begin(), layer.operands().end());
  }
  std::erase_if(layers, [](const Layer& layer) { return layer.nodes.empty(); });
}

}  // namespace

NameSet learned_features(const GraphIndex& index) {
  NameSet features;
  const auto is_feature = [&](const std::string& name) { return features.contains(name); };
  for (const Node& node : index.graph().nodes) {
    if (LinearLayer::of(node, index) ||
        (!reads_shape_only(node) && std::ranges::any_of(node.inputs, is_feature)))
      features.insert(node.outputs.begin(), node.outputs.end());
  }
  return features;
}

Role role_of(const Layer& layer) { return role_of_node(layer.head()); }

std::span<const std::string> results_of(const Layer& layer) {
  if (!layer.is_quantized) return {};
  return layer.head().is("Split") ? std::span(layer.head().outputs) : std::span(&layer.tensor, 1);
}

std::vector<Layer> place_quantizers(const Graph& graph, Coverage coverage) {
  std::vector<Layer> layers = Placer(graph, coverage).run();
  drop_idle_layers(layers, coverage);
  return layers;
}

Coverage coverage_for(const Graph& graph, Coverage asked) {
  if (asked != Coverage::automatic) return asked;
  const GraphIndex index(graph);
  const auto attends = [&](const Node& node) {
    const Node* weights = index.producer(node.input(0));
    return node.is("MatMul") && weights && weights->is("Softmax") && !graph.constant(node.input(1));
  };
  const bool is_transformer =
      !find_normalizations(index).empty() || std::ranges::any_of(graph.nodes, attends);
  return is_transformer ? Coverage::products : Coverage::all;
}

std::vector<Layer> without(std::vector<Layer> layers,
                           const std::function<bool(const Node&)>& stays_float) {
  std::erase_if(layers, [&](const Layer& layer) {
    return std::ranges::any_of(layer.nodes, [&](const Node* node) { return stays_float(*node); });
  });
  drop_idle_layers(layers, Coverage::all);
  return layers;
}

std::vector<std::string> activations_of(const std::vector<Layer>& layers, const Graph& graph) {
  NameSet wanted;
  for (const Layer& layer : layers) {
    wanted.insert(results_of(layer).begin(), results_of(layer).end());
    wanted.insert(layer.operands().begin(), layer.operands().end());
  }
  std::vector<std::string> names;
  const auto is_wanted = [&](const std::string& name) { return wanted.contains(name); };
  std::ranges::copy_if(graph.inputs, std::back_inserter(names), is_wanted);
  for (const Node& node : graph.nodes) {
    std::ranges::copy_if(node.outputs, std::back_inserter(names), is_wanted);
  }
  return names;
}

std::vector<std::string> tensors_to_calibrate(const Graph& graph) {
  return activations_of(place_quantizers(graph), graph);
}

void separate_constants(Graph& graph, const std::vector<Layer>& layers) {
  // By node and operand: what the constant is read as. Empty stands for plain numbers.
  std::map<std::pair<size_t, size_t>, std::string> uses;
  for (const Layer& layer : layers) {
    const size_t head = graph.position(layer.head());
    for (size_t operand = 0; operand < layer.operands().size(); ++operand)
      uses[{head, operand}] = role_of(layer) == Role::product ? "factor" : "operand";
    if (!layer.linear) continue;
    uses[{head, 1}] = "weight " + std::to_string(layer.linear->matrix().output_axis());
    const size_t adder = layer.linear->bias_add().value_or(head);
    const std::vector<std::string>& inputs = graph.nodes[adder].inputs;
    const auto bias = std::ranges::find(inputs, layer.linear->bias_name(graph));
    uses[{adder, bias - inputs.begin()}] = "bias " + std::to_string(adder);
  }

  Names names(graph);
  ByName<ByName<std::string>> copies;  // by constant and use
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.captures()) copies[name][""] = name;
  }
  for (size_t at = 0; at < graph.nodes.size(); ++at) {
    for (size_t operand = 0; operand < graph.nodes[at].inputs.size(); ++operand) {
      std::string& name = graph.nodes[at].inputs[operand];
      const Tensor* constant = graph.constant(name);
      if (!constant) continue;
      ByName<std::string>& by_use = copies[name];
      std::string& copy = by_use[uses[{at, operand}]];
      if (copy.empty()) copy = by_use.size() == 1 ? name : names.fresh(name);
      graph.constants.emplace(copy, *constant);
      name = copy;
    }
  }
}

}  // namespace quantscope::quantize
