#include "core/base/version.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/onnx/proto.h"
#include "core/graph/text_list.h"

namespace quantscope::inline graph {
namespace {

/// Shape inference reads small constants, and cannot when they are external.
constexpr size_t kLargestInlineBytes = 4096;
/// The first in which initializers need not be listed as inputs.
constexpr int64_t kOldestIrVersion = 4;
/// The newest that ONNX Runtime loads before its release 1.32.
constexpr int64_t kWidelyLoadedIrVersion = 13;

void write_header(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.type()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
}

void write(const Tensor& tensor, onnx::TensorProto& proto) {
  write_header(tensor, proto);
  proto.set_raw_data(tensor.bytes().data(), tensor.bytes().size());
}

void set(onnx::StringStringEntryProto& entry, const std::string& key, const std::string& value) {
  entry.set_key(key);
  entry.set_value(value);
}

/// Takes a large constant out of the message, and says in its external data where it went.
using Outsource = std::function<void(const Tensor& tensor, onnx::TensorProto& proto)>;

enum class WithShape : uint8_t { no, yes };

void write(const Graph& graph, const std::string& name, WithShape with_shape,
           onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  const auto found = graph.types.find(name);
  if (found == graph.types.end()) return;
  const ValueType& type = found->second;
  if (type.other) proto.mutable_type()->ParseFromString(type.other->bytes);
  if (type.element == ElementType::undefined) return;
  onnx::TypeProto::Tensor& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type.element));
  if (with_shape == WithShape::no || !type.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    onnx::TensorShapeProto::Dimension& size = *shape.add_dim();
    if ((*type.shape)[axis] != kDynamic) {
      size.set_dim_value((*type.shape)[axis]);
    } else if (axis < type.size_names.size() && !type.size_names[axis].empty()) {
      size.set_dim_param(type.size_names[axis]);
    }
  }
}

void write(const Graph& graph, WithShape output_shapes, const Outsource& outsource,
           onnx::GraphProto& proto);

struct AttributeWriter {
  onnx::AttributeProto& proto;
  WithShape subgraph_outputs;

  void operator()(int64_t value) const {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(value);
  }
  void operator()(float value) const {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(value);
  }
  void operator()(const std::string& value) const {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(value);
  }
  void operator()(const std::vector<int64_t>& values) const {
    proto.set_type(onnx::AttributeProto::INTS);
    proto.mutable_ints()->Assign(values.begin(), values.end());
  }
  void operator()(const std::vector<float>& values) const {
    proto.set_type(onnx::AttributeProto::FLOATS);
    proto.mutable_floats()->Assign(values.begin(), values.end());
  }
  void operator()(const Tensor& value) const {
    proto.set_type(onnx::AttributeProto::TENSOR);
    write(value, *proto.mutable_t());
  }
  void operator()(const std::shared_ptr<const Graph>& value) const {
    proto.set_type(onnx::AttributeProto::GRAPH);
    write(*value, subgraph_outputs, nullptr, *proto.mutable_g());
  }
  void operator()(const Opaque& value) const { proto.ParseFromString(value.bytes); }
};

void write(const Node& node, onnx::NodeProto& proto) {
  proto.set_name(node.name);
  proto.set_op_type(node.op_type);
  proto.set_domain(node.domain);
  proto.mutable_input()->Assign(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Assign(node.outputs.begin(), node.outputs.end());
  // The runtime lays out a Scan's results before it runs the body.
  const WithShape subgraph_outputs = node.op_type == "Scan" ? WithShape::yes : WithShape::no;
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    std::visit(AttributeWriter{attribute, subgraph_outputs}, value);
    attribute.set_name(name);
  }
}

/// Shapes other than the inputs' are best left out: they may be stale, or hold for one sample only.
void write(const Graph& graph, WithShape output_shapes, const Outsource& outsource,
           onnx::GraphProto& proto) {
  proto.set_name("graph");
  for (const std::string& name : graph.inputs) {
    write(graph, name, WithShape::yes, *proto.add_input());
  }
  for (const std::string& name : graph.outputs) {
    write(graph, name, output_shapes, *proto.add_output());
  }
  const NameSet outputs(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) {
    write(node, *proto.add_node());
    if (node.domain.empty()) continue;
    // Types cannot be inferred through an operator without a schema.
    for (const std::string& name : node.outputs) {
      if (graph.element_type(name) != ElementType::undefined && !outputs.contains(name)) {
        write(graph, name, WithShape::no, *proto.add_value_info());
      }
    }
  }
  for (const auto& [name, tensor] : graph.constants) {
    onnx::TensorProto& initializer = *proto.add_initializer();
    initializer.set_name(name);
    if (outsource && tensor.bytes().size() > kLargestInlineBytes) {
      write_header(tensor, initializer);
      initializer.set_data_location(onnx::TensorProto::EXTERNAL);
      outsource(tensor, initializer);
    } else {
      write(tensor, initializer);
    }
  }
}

/// ONNX stamps every model with its own newest IR version, and a runtime refuses one that is newer
/// than itself.
int64_t ir_version_to_write(const Model& model) {
  if (model.ir_version > kWidelyLoadedIrVersion) return oldest_ir_version_for(opset_of(model));
  return std::max(model.ir_version, kOldestIrVersion);
}

onnx::ModelProto write(const Model& model, WithShape output_shapes, const Outsource& outsource) {
  onnx::ModelProto proto;
  proto.set_ir_version(ir_version_to_write(model));
  for (const auto& [domain, version] : model.opsets) {
    onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  for (const Opaque& function : model.functions) {
    proto.add_functions()->ParseFromString(function.bytes);
  }
  write(model.graph, output_shapes, outsource, *proto.mutable_graph());
  return proto;
}

}  // namespace

onnx::TensorProto to_proto(const Tensor& tensor) {
  onnx::TensorProto proto;
  write(tensor, proto);
  return proto;
}

onnx::ModelProto to_proto(const Model& model, std::vector<NamedTensor>& weights) {
  const Outsource list = [&](const Tensor& tensor, onnx::TensorProto& proto) {
    set(*proto.add_external_data(), "location", std::to_string(weights.size()));
    weights.push_back({proto.name(), tensor.raw()});
  };
  onnx::ModelProto proto = write(model, WithShape::no, list);
  // A vendor's runtime may be years older than the exporter, and still know the opset.
  proto.set_ir_version(std::min(proto.ir_version(), oldest_ir_version_for(opset_of(model))));
  return proto;
}

onnx::ModelProto to_stored_proto(const Model& model, ExternalData* elsewhere) {
  const Outsource append = [&](const Tensor& tensor, onnx::TensorProto& proto) {
    // Runtimes map the file, which takes aligned offsets.
    constexpr size_t kPage = 4096;
    std::string& bytes = elsewhere->bytes;
    bytes.resize((bytes.size() + kPage - 1) / kPage * kPage);
    set(*proto.add_external_data(), "location", elsewhere->name);
    set(*proto.add_external_data(), "offset", std::to_string(bytes.size()));
    set(*proto.add_external_data(), "length", std::to_string(tensor.bytes().size()));
    bytes.append(tensor.chars());
  };
  onnx::ModelProto proto = write(model, WithShape::yes, elsewhere ? append : nullptr);
  proto.set_producer_name("quantscope");
  proto.set_producer_version(std::string(version()));
  for (const auto& [key, value] : model.metadata) set(*proto.add_metadata_props(), key, value);
  return proto;
}

void declare_tensors(const Graph& graph, const NameSet& constants, onnx::GraphProto& proto) {
  Graph listed;
  for (const std::string& name : constants) {
    listed.types[name] = {graph.element_type(name), *graph.shape(name)};
    write(listed, name, WithShape::yes, *proto.add_input());
  }
  proto.clear_value_info();
  const NameSet outputs(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (graph.element_type(name) != ElementType::undefined && !outputs.contains(name))
        write(graph, name, WithShape::yes, *proto.add_value_info());
    }
  }
}

bool is_text_list(const Attribute& attribute) {
  const auto* opaque = std::get_if<Opaque>(&attribute);
  onnx::AttributeProto proto;
  return opaque && proto.ParseFromString(opaque->bytes) &&
         proto.type() == onnx::AttributeProto::STRINGS;
}

Attribute text_list(const std::vector<std::string>& texts) {
  onnx::AttributeProto proto;
  proto.set_type(onnx::AttributeProto::STRINGS);
  for (const std::string& text : texts) proto.add_strings(text);
  return Opaque{proto.SerializeAsString()};
}

}  // namespace quantscope::inline graph
