#include "core/graph/graph.h"

#include <algorithm>

namespace quantscope::inline graph {
namespace {

void add_outer_reads(const Graph& graph, std::vector<std::string>& reads) {
  NameSet local(graph.inputs.begin(), graph.inputs.end());
  const auto read = [&](const std::string& name) {
    if (!graph.constant(name) && local.insert(name).second) reads.push_back(name);
  };
  for (const Node& node : graph.nodes) {
    std::ranges::for_each(node.reads(), read);
    local.insert(node.outputs.begin(), node.outputs.end());
  }
  std::ranges::for_each(graph.outputs, read);
}

}  // namespace

const std::string& Node::input(size_t index) const {
  static const std::string kLeftOut;
  return index < inputs.size() ? inputs[index] : kLeftOut;
}

std::vector<std::string> Node::captures() const {
  std::vector<std::string> names;
  for (const auto& [key, attribute] : attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
      add_outer_reads(**graph, names);
    }
  }
  return names;
}

std::vector<std::string> Node::reads() const {
  std::vector<std::string> names = inputs;
  std::erase(names, "");
  std::ranges::move(captures(), std::back_inserter(names));
  return names;
}

const std::string& Node::label() const {
  return name.empty() && !outputs.empty() ? outputs.front() : name;
}

bool Node::has_subgraphs() const {
  return std::ranges::any_of(attributes, [](const auto& attribute) {
    return std::holds_alternative<std::shared_ptr<const Graph>>(attribute.second);
  });
}

const Tensor* Graph::constant(std::string_view name) const {
  const auto found = constants.find(name);
  return found == constants.end() ? nullptr : &found->second;
}

ElementType Graph::element_type(std::string_view name) const {
  if (const Tensor* tensor = constant(name)) return tensor->type();
  const auto found = types.find(name);
  return found == types.end() ? ElementType::undefined : found->second.element;
}

const Shape* Graph::shape(std::string_view name) const {
  if (const Tensor* tensor = constant(name)) return &tensor->shape();
  const auto found = types.find(name);
  return found != types.end() && found->second.shape ? &*found->second.shape : nullptr;
}

Node cast_node(const std::string& from, const std::string& to, ElementType type) {
  return {.op_type = "Cast",
          .inputs = {from},
          .outputs = {to},
          .attributes = {{"to", static_cast<int64_t>(type)}}};
}

void edit_subgraphs(Node& node,
                    const std::function<void(const std::string& attribute, Graph&)>& edit) {
  for (auto& [key, attribute] : node.attributes) {
    if (auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
      Graph copy = **nested;
      edit(key, copy);
      *nested = std::make_shared<const Graph>(std::move(copy));
    }
  }
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  visit(graph);
  for (const Node& node : graph.nodes) {
    for (const auto& [key, attribute] : node.attributes) {
      if (const auto* nested = std::get_if<std::shared_ptr<const Graph>>(&attribute)) {
        for_each_graph(**nested, visit);
      }
    }
  }
}

std::vector<std::string> tensors_in_order(const Graph& graph) {
  std::vector<std::string> names = graph.inputs;
  NameSet constants;
  for (const Node& node : graph.nodes) {
    std::ranges::copy_if(node.inputs, std::back_inserter(names), [&](const std::string& name) {
      return graph.constant(name) && constants.insert(name).second;
    });
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  }
  return names;
}

std::optional<size_t> resolve_axis(int64_t axis, size_t rank) {
  if (axis < 0) axis += static_cast<int64_t>(rank);
  if (axis < 0 || axis >= static_cast<int64_t>(rank)) return std::nullopt;
  return static_cast<size_t>(axis);
}

}  // namespace quantscope::inline graph
