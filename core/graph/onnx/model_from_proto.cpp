#include <queue>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/onnx/proto.h"

namespace quantscope::inline graph {
namespace {

/// The value of a Constant node, unless it is made of strings or is sparse.
std::optional<Tensor> constant_value(const Node& node) {
  if (node.op_type != "Constant" || !node.domain.empty() || node.outputs.size() != 1) return {};
  if (const auto* tensor = node.find<Tensor>("value")) return *tensor;
  if (const auto* number = node.find<float>("value_float")) return Tensor::of<float>({}, {*number});
  if (const auto* numbers = node.find<std::vector<float>>("value_floats")) {
    return Tensor::of({std::ssize(*numbers)}, *numbers);
  }
  if (const auto* number = node.find<int64_t>("value_int")) {
    return Tensor::of<int64_t>({}, {*number});
  }
  if (const auto* numbers = node.find<std::vector<int64_t>>("value_ints")) {
    return Tensor::of({std::ssize(*numbers)}, *numbers);
  }
  return {};
}

/// Reads a graph and those nested in it. Sibling subgraphs may use one name for different tensors;
/// later uses get a suffix, so that a name means one tensor in the whole model.
class GraphReader {
 public:
  explicit GraphReader(const ProtoSource& source) : source_(source) {}

  Graph read(onnx::GraphProto& proto) {
    move_odd_initializers_into_nodes(proto);
    open_scope(proto);
    Graph graph;
    for (onnx::TensorProto& tensor : *proto.mutable_initializer()) {
      graph.constants.emplace(resolve(tensor.name()), from_proto(tensor, source_));
    }
    for (onnx::NodeProto& node_proto : *proto.mutable_node()) {
      Node node = read(node_proto);
      if (std::optional<Tensor> value = constant_value(node)) {
        graph.constants.emplace(node.outputs[0], std::move(*value));
      } else {
        graph.nodes.push_back(std::move(node));
      }
    }
    for (const auto* infos : {&proto.input(), &proto.output(), &proto.value_info()}) {
      for (const onnx::ValueInfoProto& info : *infos) {
        const auto name = scopes_.back().find(info.name());
        if (name != scopes_.back().end()) {
          graph.types.emplace(name->second, from_proto(info.type()));
        }
      }
    }
    for (const auto& input : proto.input()) {
      const std::string name = resolve(input.name());
      if (!graph.constant(name)) graph.inputs.push_back(name);
    }
    for (const auto& output : proto.output()) graph.outputs.push_back(resolve(output.name()));
    scopes_.pop_back();
    sort_nodes(graph);
    return graph;
  }

 private:
  /// Strings and sparse tensors have no `Tensor`; as attributes they pass through unread.
  static void move_odd_initializers_into_nodes(onnx::GraphProto& proto) {
    const auto add_constant = [&](const std::string& name) {
      for (int i = proto.input_size() - 1; i >= 0; --i) {
        if (proto.input(i).name() == name) proto.mutable_input()->DeleteSubrange(i, 1);
      }
      onnx::NodeProto& node = *proto.add_node();
      node.set_op_type("Constant");
      node.add_output(name);
      return node.add_attribute();
    };
    for (int i = proto.initializer_size() - 1; i >= 0; --i) {
      if (proto.initializer(i).data_type() != onnx::TensorProto::STRING) continue;
      onnx::AttributeProto& value = *add_constant(proto.initializer(i).name());
      value.set_name("value");
      value.set_type(onnx::AttributeProto::TENSOR);
      *value.mutable_t() = proto.initializer(i);
      proto.mutable_initializer()->DeleteSubrange(i, 1);
    }
    for (const onnx::SparseTensorProto& sparse : proto.sparse_initializer()) {
      onnx::AttributeProto& value = *add_constant(sparse.values().name());
      value.set_name("sparse_value");
      value.set_type(onnx::AttributeProto::SPARSE_TENSOR);
      *value.mutable_sparse_tensor() = sparse;
    }
  }

  void open_scope(const onnx::GraphProto& proto) {
    auto& scope = scopes_.emplace_back();
    const auto define = [&](const std::string& name) {
      if (name.empty() || scope.contains(name)) return;
      std::string unique = name;
      for (int copy = 2; !taken_.insert(unique).second; ++copy) {
        unique = name + "#" + std::to_string(copy);
      }
      scope.emplace(name, std::move(unique));
    };
    for (const auto& input : proto.input()) define(input.name());
    for (const auto& tensor : proto.initializer()) define(tensor.name());
    for (const auto& node : proto.node()) {
      for (const std::string& output : node.output()) {
        if (scope.contains(output)) refuse("the tensor '" + output + "' is written twice");
        define(output);
      }
    }
  }

  std::string resolve(const std::string& name) const {
    if (name.empty()) return name;
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    refuse("the tensor '" + name + "' is read, but no node, input or initializer provides it");
  }

  Node read(onnx::NodeProto& proto) {
    if (proto.output().empty()) refuse("a " + proto.op_type() + " node has no output");
    Node node{
        .name = proto.name(), .op_type = proto.op_type(), .domain = plain_domain(proto.domain())};
    for (const std::string& name : proto.input()) node.inputs.push_back(resolve(name));
    for (const std::string& name : proto.output()) node.outputs.push_back(resolve(name));
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
      node.attributes.emplace(attribute.name(), read(attribute));
    }
    return node;
  }

  Attribute read(onnx::AttributeProto& proto) {
    switch (proto.type()) {
      case onnx::AttributeProto::INT: return proto.i();
      case onnx::AttributeProto::FLOAT: return proto.f();
      case onnx::AttributeProto::STRING: return proto.s();
      case onnx::AttributeProto::INTS:
        return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
      case onnx::AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case onnx::AttributeProto::GRAPH:
        return std::make_shared<const Graph>(read(*proto.mutable_g()));
      case onnx::AttributeProto::TENSOR:
        if (proto.t().data_type() == onnx::TensorProto::STRING) break;
        return from_proto(*proto.mutable_t(), source_);
      default: break;
    }
    return Opaque{proto.SerializeAsString()};
  }

  /// Quantizers often append their nodes out of order. Nodes that are in order stay so.
  void sort_nodes(Graph& graph) const {
    std::unordered_map<std::string, std::vector<size_t>> waiting;
    for (const Node& node : graph.nodes) {
      for (const std::string& output : node.outputs) waiting.try_emplace(output);
    }
    std::vector<size_t> missing(graph.nodes.size());
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      for (const std::string& input : graph.nodes[i].reads()) {
        if (const auto readers = waiting.find(input); readers != waiting.end()) {
          readers->second.push_back(i);
          ++missing[i];
        }
      }
      if (missing[i] == 0) ready.push(i);
    }
    std::vector<Node> sorted;
    while (!ready.empty()) {
      sorted.push_back(std::move(graph.nodes[ready.top()]));
      ready.pop();
      for (const std::string& output : sorted.back().outputs) {
        for (const size_t reader : waiting[output]) {
          if (--missing[reader] == 0) ready.push(reader);
        }
      }
    }
    if (sorted.size() < graph.nodes.size()) refuse("its nodes form a cycle");
    graph.nodes = std::move(sorted);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(source_.path, cause, "The graph is not valid ONNX: export it again");
  }

  const ProtoSource& source_;
  std::vector<std::unordered_map<std::string, std::string>> scopes_;
  NameSet taken_;
};

}  // namespace

ValueType from_proto(const onnx::TypeProto& proto) {
  if (proto.value_case() == onnx::TypeProto::VALUE_NOT_SET) return {};
  if (!proto.has_tensor_type()) return {.other = Opaque{proto.SerializeAsString()}};
  ValueType type{.element = element_type_from_onnx(proto.tensor_type().elem_type())};
  if (!proto.tensor_type().has_shape()) return type;
  type.shape.emplace();
  for (const auto& size : proto.tensor_type().shape().dim()) {
    type.shape->push_back(size.has_dim_value() ? std::max(size.dim_value(), kDynamic) : kDynamic);
    type.size_names.push_back(size.dim_param());
  }
  return type;
}

Model from_proto(onnx::ModelProto& proto, const ProtoSource& source) {
  Model model{.path = source.path,
              .producer = std::string(trim(proto.producer_name() + " " + proto.producer_version())),
              .ir_version = proto.ir_version(),
              .graph = GraphReader(source).read(*proto.mutable_graph())};
  // Of two imports of one domain, ONNX Runtime heeds the last.
  for (const auto& opset : proto.opset_import()) {
    model.opsets[plain_domain(opset.domain())] = opset.version();
  }
  for (const auto& function : proto.functions()) {
    model.functions.push_back({function.SerializeAsString()});
  }
  for (const auto& entry : proto.metadata_props()) {
    model.metadata.emplace_back(entry.key(), entry.value());
  }
  return model;
}

}  // namespace quantscope::inline graph
