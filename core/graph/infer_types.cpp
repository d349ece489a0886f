#include "core/graph/infer_types.h"

#include <onnx/shape_inference/implementation.h>

#include "core/graph/proto.h"

namespace quantscope {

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
  for (const onnx::ValueInfoProto& info : proto.graph().value_info()) {
    ValueType type = from_proto(info.type());
    if (type.element != ElementType::undefined || type.other) {
      model.graph.types[info.name()] = std::move(type);
    }
  }
}

}  // namespace quantscope
