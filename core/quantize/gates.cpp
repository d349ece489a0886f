#include "core/quantize/gates.h"

#include <algorithm>
#include <set>

#include "core/graph/operators.h"

namespace quantscope::quantize {
namespace {

bool is_gate(const Node* node) { return node && (node->is("Sigmoid") || node->is("HardSigmoid")); }

/// Whether each of its results is a function of the same element of the given tensors.
bool is_pointwise_in(const Node& node, const NameSet& tensors, const Graph& graph) {
  const auto is_operand = [&](const std::string& name) {
    const Tensor* constant = graph.constant(name);
    return name.empty() || tensors.contains(name) || (constant && constant->size() == 1);
  };
  return is_one_of(node.op_type,
                   {"Add", "Sub", "Mul", "Div", "Pow", "Clip", "Erf", "Tanh", "Softplus", "Sigmoid",
                    "HardSigmoid", "HardSwish", "Gelu", "Mish", "Swish"}) &&
         std::ranges::all_of(node.inputs, is_operand);
}

bool multiplies_by_a_gate(const Node& node, const Graph& graph) {
  return is_one_of(node.op_type, {"HardSwish", "Gelu", "Mish", "Swish"}) ||
         (node.is("Mul") && node.input(0) != node.input(1) && !graph.constant(node.input(0)) &&
          !graph.constant(node.input(1)));
}

}  // namespace

const Node* gate_of(const Node& product, const std::string& operand, const GraphIndex& index) {
  if (!product.is("Mul")) return nullptr;
  const Node* gate = index.producer(product.input(product.input(0) == operand ? 1 : 0));
  if (!is_gate(gate)) return nullptr;
  const Node* factor = index.producer(gate->input(0));
  const bool is_scaled = factor && factor->input(0) == operand && is_gate_factor(*factor, index);
  return is_scaled || gate->input(0) == operand ? gate : nullptr;
}

std::vector<const Node*> gated_activation_of(const std::string& tensor, const GraphIndex& index) {
  NameSet steps = {tensor};
  std::set<const Node*> waiting;  // a graph's nodes lie in order
  std::vector<const Node*> nodes;
  size_t complete = 0;  // how many of them lead to one result
  bool is_gated = false;
  for (std::string last = tensor; !index.is_output(last);) {
    waiting.insert_range(index.value_readers(last));
    if (waiting.empty() || !is_pointwise_in(**waiting.begin(), steps, index.graph())) break;
    const Node* node = nodes.emplace_back(waiting.extract(waiting.begin()).value());
    steps.insert(last = node->outputs[0]);
    is_gated |= multiplies_by_a_gate(*node, index.graph());
    if (is_gated && waiting.empty()) complete = nodes.size();
  }
  nodes.resize(complete);
  return nodes;
}

std::vector<const Node*> activation_between_factors(const Node& first, const GraphIndex& index) {
  if (!is_gate_factor(first, index)) return {};
  std::vector<const Node*> nodes = gated_activation_of(first.outputs[0], index);
  const Node* second = nodes.empty() ? nullptr : index.sole_reader(nodes.back()->outputs[0]);
  if (!second || !is_gate_factor(*second, index)) return {};
  nodes.insert(nodes.begin(), &first);
  nodes.push_back(second);
  return nodes;
}

bool is_gate_factor(const Node& node, const GraphIndex& index) {
  if (!node.is("Mul")) return false;
  const Tensor* factors = index.graph().constant(node.input(1));
  const Shape* shape = index.graph().shape(node.input(0));
  return factors && shape && factors->type() == ElementType::float32 && factors->rank() > 0 &&
         factors->rank() + 1 == shape->size() && factors->shape()[0] == (*shape)[1] &&
         std::cmp_equal(factors->size(), (*shape)[1]) && index.sole_reader(node.input(1)) &&
         std::ranges::all_of(factors->values<float>(), [](float value) { return value == 1; });
}

}  // namespace quantscope::quantize
