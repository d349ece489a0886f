#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/graph/graph.h"

// Between protobuf's messages and our values. Heavy: include it only inside this folder.

namespace quantscope::inline graph {

/// The file that a message came from, and with it the files of its external data.
struct ProtoSource {
  const Files* files = nullptr;  ///< null where external data makes no sense
  std::string path;
};

/// A file beside a model, to which its large constants are appended.
struct ExternalData {
  std::string name;
  std::string bytes;
};

/// ONNX's own domain has two names.
inline std::string plain_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// These take the messages' weights instead of copying them.
Tensor from_proto(onnx::TensorProto& proto, const ProtoSource& source);
Model from_proto(onnx::ModelProto& proto, const ProtoSource& source);
ValueType from_proto(const onnx::TypeProto& proto);

/// The path of a tensor's external data, or empty.
std::string external_path(const onnx::TensorProto& proto, const ProtoSource& source);

onnx::TensorProto to_proto(const Tensor& tensor);
/// Large constants are not copied: they become external data, and are added to `weights`.
onnx::ModelProto to_proto(const Model& model, std::vector<NamedTensor>& weights);
/// With every constant inside, except that those in `elsewhere` refer to their place there.
onnx::ModelProto to_stored_proto(const Model& model, ExternalData* elsewhere);
/// Gives a graph's message the types of its inner tensors, and lists `constants` among its inputs.
void declare_tensors(const Graph& graph, const NameSet& constants, onnx::GraphProto& proto);

}  // namespace quantscope::inline graph
