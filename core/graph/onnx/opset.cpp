#include "core/graph/onnx/opset.h"

#include <onnx/defs/schema.h>
#include <onnx/version_converter/convert.h>

#include <format>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/proto.h"
#include "core/tensor/convert.h"

namespace quantscope::inline graph {
namespace {

constexpr int64_t kResizeOpset = 11;
constexpr int64_t kHardmaxOpset = 13;

/// The converter copies a model several times, so it sees the weights as inputs without values.
TensorMap take_weights(Graph& graph) {
  constexpr size_t kLargestSetting = 64;
  TensorMap weights;
  for (const auto& [name, tensor] : graph.constants) {
    if (tensor.size() <= kLargestSetting) continue;
    weights.emplace(name, tensor);
    graph.inputs.push_back(name);
    graph.types[name] = {tensor.type(), tensor.shape()};
  }
  for (const auto& weight : weights) graph.constants.erase(weight.first);
  return weights;
}

/// The converter leaves a Resize from before opset 11 with that opset's defaults, which sample at
/// other places.
void keep_old_sampling(Graph& graph) {
  for (Node& node : graph.nodes) {
    edit_subgraphs(node, [](const std::string&, Graph& nested) { keep_old_sampling(nested); });
    if (!node.is("Resize")) continue;
    const Tensor* scales = graph.constant(node.input(2));
    const bool shrinks = scales && std::ranges::any_of(to_vector<float>(*scales),
                                                       [](float scale) { return scale < 1; });
    node.attributes["coordinate_transformation_mode"] = std::string("asymmetric");
    node.attributes["nearest_mode"] = std::string(shrinks ? "ceil" : "floor");
  }
}

/// Before opset 13, a Hardmax took all axes from its own on as one. The converter spells that out
/// for Softmax alone.
void flatten_for_hardmax(Graph& graph, Names& names) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    edit_subgraphs(node,
                   [&](const std::string&, Graph& nested) { flatten_for_hardmax(nested, names); });
    const auto axis = node.get<int64_t>("axis", 1);
    if (!node.is("Hardmax") || axis == -1) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const std::string flat = names.fresh(node.outputs[0] + "_flat");
    const std::string marked = names.fresh(node.outputs[0] + "_marked");
    const std::string shape = names.fresh(node.outputs[0] + "_shape");
    graph.nodes.insert(graph.nodes.end(),
                       {{"", "Flatten", "", node.inputs, {flat}, {{"axis", axis}}},
                        {node.name, "Hardmax", "", {flat}, {marked}},
                        {"", "Shape", "", node.inputs, {shape}},
                        {"", "Reshape", "", {marked, shape}, node.outputs}});
  }
}

/// ONNX Runtime has operators of its own in ONNX's domain. The converter passes them on only if
/// they are in another one.
constexpr std::string_view kRuntimeDomain = "quantscope.runtime";

void for_each_node(Graph& graph, const std::function<void(Node&)>& edit) {
  for (Node& node : graph.nodes) {
    edit_subgraphs(node, [&](const std::string&, Graph& nested) { for_each_node(nested, edit); });
    edit(node);
  }
}

/// An assertion's message starts with its place in ONNX's sources.
std::string gist_of(std::string_view message) {
  constexpr std::string_view kLead = "failed: ";
  const size_t lead = message.find(kLead);
  return std::string(trim(message.substr(lead == std::string::npos ? 0 : lead + kLead.size())));
}

}  // namespace

int64_t opset_of(const Model& model) {
  const auto found = model.opsets.find("");
  return found == model.opsets.end() ? 0 : found->second;
}

// ONNX's own newest is one later. A test fails when the runtime catches up.
int64_t newest_opset() { return 28; }

int64_t oldest_ir_version_for(int64_t opset) {
  constexpr std::pair<int64_t, int64_t> kFirstOpsets[] = {{28, 14}, {25, 13}, {24, 12}, {23, 11},
                                                          {21, 10}, {19, 9},  {15, 8},  {12, 7}};
  for (const auto& [first, ir_version] : kFirstOpsets) {
    if (opset >= first) return ir_version;
  }
  return 6;
}

void convert_opset(Model& model, int64_t opset) {
  const int64_t present = opset_of(model);
  if (opset != present && opset > newest_opset()) {
    throw InputError(std::format("--opset {}", opset), "ONNX Runtime runs no such opset",
                     std::format("Give {} or less", newest_opset()));
  }
  if (present != 0 && present != opset) {
    Model light = model;
    if (present < kHardmaxOpset && opset >= kHardmaxOpset) {
      Names names(light.graph);
      flatten_for_hardmax(light.graph, names);
    }
    for_each_node(light.graph, [&](Node& node) {
      if (!node.domain.empty() ||
          onnx::OpSchemaRegistry::Schema(node.op_type, static_cast<int>(present)))
        return;
      node.domain = kRuntimeDomain;
      light.opsets.emplace(kRuntimeDomain, 1);
    });
    TensorMap weights = take_weights(light.graph);
    onnx::ModelProto converted;
    try {
      converted = onnx::version_conversion::ConvertVersion(to_stored_proto(light, nullptr),
                                                           static_cast<int>(opset));
    } catch (const std::runtime_error& error) {
      throw InputError(model.path,
                       std::format("ONNX cannot convert it from opset {} to {}: {}", present, opset,
                                   gist_of(error.what())),
                       std::format("Export the model with opset {}", opset));
    }
    Graph graph = from_proto(converted, {.path = model.path}).graph;
    graph.inputs = model.graph.inputs;
    graph.constants.merge(weights);
    for_each_node(graph, [](Node& node) {
      if (node.domain == kRuntimeDomain) node.domain.clear();
    });
    if (present < kResizeOpset && opset >= kResizeOpset) keep_old_sampling(graph);
    // The converter invents symbols for the sizes that it cannot infer.
    for (const std::string& name : graph.outputs) {
      if (model.graph.shape(name)) graph.types[name] = model.graph.types[name];
    }
    model.graph = std::move(graph);
  }
  model.opsets[""] = opset;
  model.ir_version = std::max(model.ir_version, oldest_ir_version_for(opset));
}

std::vector<std::string> standard_operators() {
  std::vector<std::string> names;
  for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
    if (schema.domain().empty()) names.push_back(schema.Name());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace quantscope::inline graph
