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

}  // namespace

void infer_types(Model& model, const TensorMap& sample) {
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
