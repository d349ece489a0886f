#include "core/graph/onnx/infer_types.h"

#include <onnx/shape_inference/implementation.h>

#include "core/graph/onnx/proto.h"

namespace quantscope::inline graph {
namespace {

/// `proto` was written from `graph`, and has its nodes in the same order.
void take_types(const onnx::GraphProto& proto, Graph& graph) {
  for (const onnx::ValueInfoProto& info : proto.value_info()) {
    ValueType inferred = from_proto(info.type());
    if (inferred.element == ElementType::undefined && !inferred.other) continue;
    ValueType& known = graph.types[info.name()];
    if (inferred.shape || inferred.other || inferred.element != known.element) {
      known = std::move(inferred);
    }
  }
  for (int i = 0; i < proto.node_size(); ++i) {
    edit_subgraphs(graph.nodes[i], [&](const std::string& name, Graph& nested) {
      for (const onnx::AttributeProto& attribute : proto.node(i).attribute()) {
        if (attribute.name() == name) take_types(attribute.g(), nested);
      }
    });
  }
}

void infer_once(Model& model, const TensorMap& sample) {
  Model settled = model;
  for (const auto& [name, tensor] : sample) settled.graph.types[name].shape = tensor.shape();
  settled.graph.outputs.clear();
  std::vector<NamedTensor> weights;
  onnx::ModelProto proto = to_proto(settled, weights);
  try {
    onnx::shape_inference::InferShapes(proto, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(false, 0, true));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // What was inferred up to there holds. Whether the model is valid is the runtime's to say.
  }
  take_types(proto.graph(), model.graph);
}

/// ONNX does not know ONNX Runtime's operators, and float16 converters leave their results without
/// a type. One that reads float16 yields it. Returns whether any got its type.
bool type_runtime_results(Graph& graph) {
  bool has_typed = false;
  for (const Node& node : graph.nodes) {
    const bool is_runtime_operator =
        node.domain == "com.microsoft" || node.is("SimplifiedLayerNormalization");
    if (!is_runtime_operator || node.op_type.ends_with("uantizeLinear") ||
        graph.element_type(node.input(0)) != ElementType::float16 ||
        graph.element_type(node.outputs[0]) != ElementType::undefined)
      continue;
    graph.types[node.outputs[0]].element = ElementType::float16;
    has_typed = true;
  }
  return has_typed;
}

}  // namespace

void infer_types(Model& model, const TensorMap& sample) {
  do {
    infer_once(model, sample);
  } while (type_runtime_results(model.graph));
}

void infer_static_types(Model& model) {
  Graph& graph = model.graph;
  ByName<ValueType> declared;
  for (const auto* names : {&graph.inputs, &graph.outputs}) {
    for (const std::string& name : *names) declared[name] = graph.types[name];
  }
  for (auto& [name, type] : graph.types) {
    if (!declared.contains(name)) type.shape.reset();
  }
  infer_types(model, {});
  for (auto& [name, type] : declared) {
    if (type.shape) graph.types[name] = std::move(type);
  }
}

}  // namespace quantscope::inline graph
