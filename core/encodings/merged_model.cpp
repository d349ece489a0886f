#include "core/encodings/merged_model.h"

#include <algorithm>

#include "core/encodings/form.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/writing/write.h"
#include "core/graph/branches.h"
#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/graph/nested.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/operators.h"
#include "core/graph/subgraphs.h"

namespace quantscope::inline encodings {
namespace {

Graph condition_of(const Node& branching, const Graph& graph) {
  return GraphIndex(graph).extract(std::span(branching.inputs).first(1));
}

/// A weight that was the same in both branches gets the amended one's values and encoding.
void take_weights(const EncodedModel& before, const EncodedModel& amended, EncodedModel& other) {
  Graph& graph = other.model.graph;
  ByName<Encoding>& table = other.encodings.tensors;
  for (const Node& node : graph.nodes) {
    const std::string& name = node.input(node.is("Gather") ? 0 : 1);
    const Tensor* old = before.model.graph.constant(name);
    const Tensor* present = amended.model.graph.constant(name);
    if (!(multiplies_matrices(node.op_type) || node.is("Gather")) || !table.contains(name) ||
        !old || !present || !graph.constant(name) || *old != *graph.constant(name))
      continue;
    graph.constants[name] = *present;
    table.erase(name);
    if (amended.encodings.tensors.contains(name))
      table.emplace(name, amended.encodings.tensors.at(name));
  }
}

/// Under new names, as the branches may compute the same tensors. Returns that of its result.
std::string add_condition(Graph condition, Names& names, Graph& outer) {
  const std::vector<std::string> all = tensors_in_order(condition);
  rename_definitions(condition, {all.begin(), all.end()},
                     [&](const std::string& name) { return names.fresh(name + "_of_condition"); });
  outer.constants.merge(condition.constants);
  std::ranges::move(condition.nodes, std::back_inserter(outer.nodes));
  return condition.outputs[0];
}

}  // namespace

const Node* find_quantized_if(const Graph& graph) {
  const bool is_half = form_of(graph) == Form::float16;
  const auto is_quantized = [&](const Node& node) {
    return is_branching(node) && (is_half || has_codes(form_of(Graph{.nodes = {node}})));
  };
  if (std::ranges::count_if(graph.nodes, is_quantized) != 1) return nullptr;
  const Node& found = *std::ranges::find_if(graph.nodes, is_quantized);
  const Graph alone{.nodes = {found}};
  const auto is_quantized_holder = [&](const Node* node) {
    return node != alone.nodes.data() && is_control_flow(*node) &&
           has_codes(form_of(Graph{.nodes = {*node}}));
  };
  if (std::ranges::any_of(all_nodes(alone), is_quantized_holder)) return nullptr;
  return form_of(condition_of(found, graph)) == Form::float32 ? &found : nullptr;
}

Model along_branch(Model model, const Node& branching, bool condition) {
  model.graph = inline_branches(std::move(model.graph), {{branching.outputs[0], condition}});
  drop_unused(model.graph);
  return model;
}

Model merge_branches(const Model& given, bool condition, const EncodedModel& amended,
                     bool shares_weights) {
  const Node& branching = *find_quantized_if(given.graph);
  Model merged = write_encodings(amended.model, amended.encodings);
  Model other = along_branch(given, branching, !condition);
  if (shares_weights) {
    EncodedModel decoded = decode_model(std::move(other));
    take_weights(decode_model(along_branch(given, branching, condition)), amended, decoded);
    other = write_encodings(std::move(decoded.model), decoded.encodings);
  }
  for (Model* model : {&merged, &other})
    convert_opset(*model, std::max(opset_of(merged), opset_of(other)));
  merged.opsets.merge(other.opsets);
  Model test = given;
  test.graph = condition_of(branching, given.graph);
  convert_opset(test, opset_of(merged));

  Graph taken = std::exchange(merged.graph, {});
  Graph& outer = merged.graph = {.inputs = taken.inputs, .outputs = taken.outputs};
  for (const auto* ends : {&outer.inputs, &outer.outputs}) {
    for (const std::string& name : *ends) outer.types[name] = taken.types[name];
  }
  for (const auto& [name, value] : TensorMap(taken.constants)) {
    const Tensor* twin = other.graph.constant(name);
    if (!twin || *twin != value) continue;
    outer.constants.insert(taken.constants.extract(name));
    other.graph.constants.erase(name);
  }

  Names names(given.graph);
  const NameSet outputs(outer.outputs.begin(), outer.outputs.end());
  Node node{branching.name,
            "If",
            "",
            {add_condition(std::move(test.graph), names, outer)},
            outer.outputs};
  for (const bool is_then : {true, false}) {
    Graph& branch = is_then == condition ? taken : other.graph;
    // A nested graph may not reuse the names of the graph around it.
    rename_definitions(branch, outputs, [&](const std::string& name) {
      return names.fresh(name + (is_then ? "_then" : "_else"));
    });
    for (const std::string& input : std::exchange(branch.inputs, {})) branch.types.erase(input);
    node.attributes[is_then ? "then_branch" : "else_branch"] =
        std::make_shared<const Graph>(std::move(branch));
  }
  outer.nodes.push_back(std::move(node));
  return merged;
}

}  // namespace quantscope::inline encodings
