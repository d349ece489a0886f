#include "core/quantize/placement.h"

#include <map>
#include <numeric>
#include <ranges>

#include "core/graph/operators.h"
#include "core/quantize/normalizations.h"

namespace quantscope::quantize {
namespace {

std::optional<Role> role_of(const Node& node, const Graph& graph) {
  const std::string& op = node.op_type;
  if (!node.domain.empty()) return std::nullopt;
  if (multiplies_matrices(op)) return Role::product;
  if (op == "Concat") return Role::concat;
  const auto mode = node.get<std::string>("mode", "nearest");
  if (moves_elements(op) && (op != "Resize" || mode == "nearest")) return Role::pass_through;
  if (pools(op) || clamps(op) || (op == "Div" && graph.constant(node.input(1))) ||
      is_one_of(op, {"Add", "Sub", "Mul", "Resize", "ReduceMean", "LeakyRelu", "PRelu", "Sigmoid",
                     "HardSigmoid", "HardSwish", "Gelu", "Tanh", "LRN", "BatchNormalization"})) {
    return Role::elementwise;
  }
  return std::nullopt;
}

std::vector<size_t> coded_operands(const Node& node) {
  std::vector<size_t> operands(coded_operand_count(node));
  std::iota(operands.begin(), operands.end(), 0);
  return operands;
}

class Placer {
 public:
  explicit Placer(const Graph& graph)
      : graph_(graph), index_(graph), inputs_(graph.inputs.begin(), graph.inputs.end()) {
    for (const Normalization& normalization : find_normalizations(index_)) {
      settled_.insert(normalization.nodes.begin(), normalization.nodes.end());
      // A transformer's residual stream has channels a hundred times the size of the others.
      const Node* sum = index_.producer(normalization.input);
      if (sum && sum->is("Add")) settled_.insert(sum);
    }
  }

  QuantizedLayers run() && {
    for (const Node& node : graph_.nodes) {
      const std::optional<Role> role = role_of(node, graph_);
      if (role && !settled_.contains(&node) && has_codes_to_read(node, *role)) add(node, *role);
    }
    return std::move(layers_);
  }

 private:
  bool has_codes_to_read(const Node& node, Role role) const {
    bool any_coded = false;
    bool all_could_be = true;
    for (const size_t operand : coded_operands(node)) {
      const std::string& name = node.input(operand);
      const bool is_coded = coded_.contains(name);
      const ElementType type = graph_.element_type(name);
      if (type != ElementType::float32 && type != ElementType::undefined) return false;
      any_coded |= is_coded;
      all_could_be &= is_coded || graph_.constant(name) || inputs_.contains(name);
    }
    return role == Role::product || (any_coded && all_could_be);
  }

  void add(const Node& node, Role role) {
    QuantizedLayer layer{role,
                         {index_.position(node)},
                         coded_operands(node),
                         {node.outputs[0]},
                         role == Role::product ? LinearLayer::of(node, index_) : std::nullopt};
    if (node.op_type == "Split") layer.outputs = node.outputs;
    const auto fuse = [&](const Node& next) {
      settled_.insert(&next);
      layer.nodes.push_back(index_.position(next));
      layer.outputs = {next.outputs[0]};
    };
    if (layer.linear && layer.linear->bias_add()) fuse(graph_.nodes[*layer.linear->bias_add()]);
    while (role == Role::product || role == Role::elementwise) {
      const Node* next = index_.sole_reader(layer.outputs[0]);
      if (!next || !clamps(next->op_type) || next->input(0) != layer.outputs[0]) break;
      fuse(*next);
    }
    coded_.insert(layer.outputs.begin(), layer.outputs.end());
    // What a product reads is there as codes for others too, as a skip connection needs it.
    if (role == Role::product) coded_.insert(node.input(0));
    layers_.push_back(std::move(layer));
  }

  const Graph& graph_;
  GraphIndex index_;
  NameSet inputs_;
  std::set<const Node*> settled_;  ///< in float, or part of an earlier layer
  NameSet coded_;
  QuantizedLayers layers_;
};

/// Moving codes gains nothing if they are then decoded, and a Concat would force one scale on
/// things as unlike as boxes and scores. Nor is a last average rounded: it is finer than its input.
void drop_idle_movers(QuantizedLayers& layers, const Graph& graph) {
  NameSet read_as_codes;
  const auto is_read = [&](const std::string& name) { return read_as_codes.contains(name); };
  for (QuantizedLayer& layer : layers | std::views::reverse) {
    const bool moves = layer.role == Role::pass_through || layer.role == Role::concat ||
                       pools(layer.head(graph).op_type);
    if (moves && std::ranges::none_of(layer.outputs, is_read)) {
      layer.nodes.clear();
      continue;
    }
    for (const size_t operand : layer.operands)
      read_as_codes.insert(layer.head(graph).input(operand));
  }
  std::erase_if(layers, [](const QuantizedLayer& layer) { return layer.nodes.empty(); });
}

}  // namespace

QuantizedLayers place_quantizers(const Graph& graph) {
  QuantizedLayers layers = Placer(graph).run();
  drop_idle_movers(layers, graph);
  return layers;
}

QuantizedLayers without(QuantizedLayers layers, const Graph& graph,
                        const std::function<bool(const Node&)>& stays_float) {
  std::erase_if(layers, [&](const QuantizedLayer& layer) {
    return std::ranges::any_of(layer.nodes,
                               [&](size_t at) { return stays_float(graph.nodes[at]); });
  });
  drop_idle_movers(layers, graph);
  return layers;
}

std::vector<std::string> activations_of(const QuantizedLayers& layers, const Graph& graph) {
  NameSet wanted;
  for (const QuantizedLayer& layer : layers) {
    wanted.insert(layer.outputs.begin(), layer.outputs.end());
    for (const size_t operand : layer.operands) wanted.insert(layer.head(graph).input(operand));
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

void separate_constants(Graph& graph, const QuantizedLayers& layers) {
  // By node and operand: what the constant is read as. Empty stands for plain numbers.
  std::map<std::pair<size_t, size_t>, std::string> uses;
  for (const QuantizedLayer& layer : layers) {
    const std::string kind = layer.role == Role::product ? "factor" : "operand";
    for (const size_t operand : layer.operands) uses[{layer.nodes[0], operand}] = kind;
    if (!layer.linear) continue;
    uses[{layer.nodes[0], 1}] = "weight " + std::to_string(layer.linear->matrix().output_axis());
    const size_t adder = layer.linear->bias_add().value_or(layer.nodes[0]);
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
