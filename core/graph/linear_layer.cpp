#include "core/graph/linear_layer.h"

#include "core/graph/operators.h"
#include "core/tensor/convert.h"

namespace quantscope::inline graph {
namespace {

bool is_bias(const Tensor* constant, size_t outputs) {
  return constant && constant->type() == ElementType::float32 && constant->rank() > 0 &&
         constant->size() == outputs && constant->shape().back() == static_cast<int64_t>(outputs);
}

bool is_plain(const Node& node) {
  return node.domain.empty() && node.get<int64_t>("transA", 0) == 0 &&
         node.get<float>("alpha", 1) == 1 && node.get<float>("beta", 1) == 1;
}

void copy_constant(Graph& graph, std::string& operand, Names& names) {
  const Tensor value = graph.constants.at(operand);
  operand = names.fresh(operand);
  graph.constants.emplace(operand, value);
}

}  // namespace

std::optional<LinearLayer> LinearLayer::of(const Node& node, const GraphIndex& index) {
  const Graph& graph = index.graph();
  const Tensor* weight = graph.constant(node.input(1));
  if (!weight || weight->type() != ElementType::float32 || graph.constant(node.input(0)) ||
      !is_plain(node)) {
    return std::nullopt;
  }
  const std::optional<WeightMatrix> matrix = WeightMatrix::of(node, weight->shape());
  if (!matrix) return std::nullopt;
  if (!node.input(2).empty() && !is_bias(graph.constant(node.input(2)), matrix->outputs())) {
    return std::nullopt;
  }
  LinearLayer layer;
  layer.matrix_ = *matrix;
  layer.node_ = index.position(node);
  if (!has_bias_operand(node.op_type)) {
    const Shape* input = graph.shape(node.input(0));
    layer.channel_axis_ = input && input->size() == 2 ? 1 : -1;
    layer.takes_bias_ = layer.find_bias_add(index);
  }
  return layer;
}

bool LinearLayer::find_bias_add(const GraphIndex& index) {
  const std::string& product = node(index.graph()).outputs[0];
  const Node* add = index.sole_reader(product);
  if (!add || !add->is("Add")) return false;
  const size_t other = add->input(0) == product ? 1 : 0;
  if (!is_bias(index.graph().constant(add->input(other)), matrix_.outputs())) return false;
  bias_add_ = index.position(*add);
  bias_index_ = other;
  return true;
}

const std::string& LinearLayer::output(const Graph& graph) const {
  return graph.nodes[bias_add_.value_or(node_)].outputs[0];
}

const std::string& LinearLayer::bias_name(const Graph& graph) const {
  return graph.nodes[bias_add_.value_or(node_)].input(bias_index_);
}

std::string& LinearLayer::bias_operand(Graph& graph) const {
  std::vector<std::string>& inputs = graph.nodes[bias_add_.value_or(node_)].inputs;
  inputs.resize(std::max(inputs.size(), bias_index_ + 1));
  return inputs[bias_index_];
}

std::vector<float> LinearLayer::bias(const Graph& graph) const {
  const Tensor* constant = graph.constant(bias_name(graph));
  return constant ? to_vector<float>(*constant) : std::vector<float>(matrix_.outputs());
}

void LinearLayer::set_bias(Graph& graph, const std::vector<float>& values, Names& names) const {
  std::string& name = bias_operand(graph);
  const Shape shape = name.empty() ? Shape{std::ssize(values)} : graph.constants.at(name).shape();
  if (name.empty()) name = names.fresh(weight_name(graph) + "_bias");
  graph.constants[name] = Tensor::of(shape, values);
}

void LinearLayer::own_weight(Graph& graph, Names& names) const {
  copy_constant(graph, graph.nodes[node_].inputs[1], names);
}

void LinearLayer::own_bias(Graph& graph, Names& names) const {
  copy_constant(graph, bias_operand(graph), names);
}

}  // namespace quantscope::inline graph
