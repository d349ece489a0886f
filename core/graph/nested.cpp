#include "core/graph/nested.h"

#include <algorithm>
#include <utility>

#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/opset.h"

namespace quantscope::inline graph {
namespace {

using NestedGraph = std::shared_ptr<const Graph>;

/// The names that a graph in this place must not define, and without what only the old one read.
NameSet vacate(Graph& outer, const NestedPlace& place, std::span<const std::string> captures) {
  holder_at(outer, place).attributes[place.attribute] = std::make_shared<const Graph>();
  const size_t outputs = outer.outputs.size();
  outer.outputs.insert(outer.outputs.end(), captures.begin(), captures.end());
  drop_unused(outer);
  outer.outputs.resize(outputs);
  const std::vector<std::string> names = tensors_in_order(outer);
  NameSet taken(names.begin(), names.end());
  for (const auto& [name, value] : outer.constants) taken.insert(name);
  return taken;
}

}  // namespace

bool is_control_flow(const Node& node) {
  return node.is("Loop") || node.is("Scan") || node.is("If");
}

std::vector<NestedPlace> nested_places(const Graph& graph) {
  std::vector<NestedPlace> places;
  const std::vector<const Node*> holders = holders_in(graph);
  for (size_t node = 0; node < holders.size(); ++node) {
    for (const auto& [attribute, value] : holders[node]->attributes) {
      if (std::holds_alternative<NestedGraph>(value)) places.push_back({node, attribute});
    }
  }
  return places;
}

std::vector<const Node*> holders_in(const Graph& graph) {
  std::vector<const Node*> holders;
  for (const Node& node : graph.nodes) {
    if (is_control_flow(node)) holders.push_back(&node);
  }
  return holders;
}

Node& holder_at(Graph& graph, const NestedPlace& place) {
  return graph.nodes[graph.position(*holders_in(graph)[place.node])];
}

const Graph& graph_in(const Node& holder, const NestedPlace& place) {
  return *std::get<NestedGraph>(holder.attributes.at(place.attribute));
}

Model detached(Model outer, const NestedPlace& place) {
  infer_static_types(outer);
  const Graph& nested = graph_in(holder_at(outer.graph, place), place);
  const GraphIndex index(outer.graph);
  NameSet varying(outer.graph.inputs.begin(), outer.graph.inputs.end());
  for (const Node& node : outer.graph.nodes) {
    if (std::ranges::any_of(node.reads(), [&](auto& name) { return varying.contains(name); }))
      varying.insert(node.outputs.begin(), node.outputs.end());
  }
  const Node reader{.attributes = {{"body", std::make_shared<const Graph>(nested)}}};
  Graph part = index.extract(reader.captures(), [&](const std::string& name) {
    const Node* writer = index.producer(name);
    return varying.contains(name) && !(writer && writer->op_type.ends_with("uantizeLinear"));
  });
  part.inputs.insert(part.inputs.begin(), nested.inputs.begin(), nested.inputs.end());
  part.outputs = nested.outputs;
  part.nodes.insert(part.nodes.end(), nested.nodes.begin(), nested.nodes.end());
  part.constants.insert(nested.constants.begin(), nested.constants.end());
  part.types.insert(nested.types.begin(), nested.types.end());
  for (const std::string& input : part.inputs) {
    // Inference stops at the runtime's own operators, whose results are float32 as a rule.
    ElementType& element = part.types[input].element;
    if (element == ElementType::undefined) element = ElementType::float32;
  }
  outer.graph = std::move(part);
  return outer;
}

Model with_nested(Model whole, const NestedPlace& place, Model part) {
  for (Model* model : {&whole, &part})
    convert_opset(*model, std::max(opset_of(whole), opset_of(part)));
  whole.opsets.merge(part.opsets);
  const Graph old = graph_in(holder_at(whole.graph, place), place);
  Graph& graph = part.graph;
  Names names(graph);
  Names outer_names(whole.graph);
  const NameSet taken =
      vacate(whole.graph, place, std::span(graph.inputs).subspan(old.inputs.size()));
  for (const std::string& input : std::exchange(graph.inputs, old.inputs)) {
    graph.types.erase(input);
    if (old.types.contains(input)) graph.types.emplace(input, old.types.at(input));
  }
  rename_definitions(graph, taken, [&](const std::string& name) {
    return outer_names.fresh(names.fresh(name + "_nested"));
  });
  holder_at(whole.graph, place).attributes[place.attribute] =
      std::make_shared<const Graph>(std::move(graph));
  return whole;
}

}  // namespace quantscope::inline graph
