#include "core/encodings/lifting/idle_nodes.h"

#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/tensor/layout.h"

namespace quantscope::inline encodings {

void drop_idle_quantizers(EncodedModel& model, NameSet quantizers) {
  Graph& graph = model.model.graph;
  Encodings& encodings = model.encodings;
  ByName<Encoding>& table = encodings.tensors;
  // A tensor's only quantizer hands it its encoding.
  const GraphIndex index(graph);
  std::erase_if(table, [&](const auto& entry) {
    const std::string& name = entry.first;
    return !index.producer(name) && !graph.constant(name) && !encodings.coded_ends.contains(name);
  });
  for (const Node& node : graph.nodes) {
    const std::string& output = node.outputs[0];
    if (!quantizers.contains(output) || !table.contains(output)) continue;
    if (index.sole_reader(node.input(0)) && !quantizers.contains(node.input(0)) &&
        table.emplace(node.input(0), table.at(output)).second) {
      table.erase(output);
    }
  }
  std::erase_if(quantizers, [&](const std::string& name) { return table.contains(name); });
  for (const auto& [gone, present] : drop_identities(graph, quantizers)) {
    for (ByName<Encoding>* entries : {&table, &encodings.nodes}) {
      if (auto entry = entries->extract(gone)) entries->emplace(present, std::move(entry.mapped()));
    }
    if (encodings.opaque.erase(gone) > 0) encodings.opaque.insert(present);
  }
}

void fold_into_weights(EncodedModel& model) {
  Graph& graph = model.model.graph;
  ByName<Encoding>& table = model.encodings.tensors;
  const auto fold = [&](const Node& node) {
    const Tensor* weight = graph.constant(node.input(0));
    const std::string& output = node.outputs[0];
    const auto before = table.find(node.input(0));
    if (!weight || weight->type() != ElementType::float32 ||
        (before != table.end()) == table.contains(output) ||
        std::ranges::count(graph.outputs, output) > 0)
      return false;
    const auto order = node.is("Transpose") ? axis_order(node, weight->rank()) : std::nullopt;
    if (!order && !is_idle_cast(node, graph)) return false;
    if (before != table.end())
      table[output] = order ? transposed(before->second, weight->shape(), *order) : before->second;
    graph.constants[output] = order ? transpose(*weight, *order) : *weight;
    model.encodings.nodes.erase(output);
    return true;
  };
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!fold(node)) graph.nodes.push_back(std::move(node));
  }
  drop_unused(graph);
  const GraphIndex index(graph);
  std::erase_if(table, [&](const auto& entry) {
    const std::string& name = entry.first;
    return !index.producer(name) && !graph.constant(name) &&
           std::ranges::count(graph.inputs, name) == 0;
  });
}

}  // namespace quantscope::inline encodings
