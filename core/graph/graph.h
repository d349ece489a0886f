#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/tensor/tensor.h"

// An ONNX model as plain values. Copies are cheap, since tensors share their elements, and nothing
// outside this folder needs protobuf.

namespace quantscope::inline graph {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;
using NameSet = std::set<std::string, std::less<>>;

struct Graph;

/// A serialized protobuf message that we only pass on.
struct Opaque {
  std::string bytes;

  bool operator==(const Opaque&) const = default;
};

using Attribute = std::variant<int64_t, float, std::string, std::vector<int64_t>,
                               std::vector<float>, Tensor, std::shared_ptr<const Graph>, Opaque>;

struct Node {
  std::string name;
  std::string op_type;
  std::string domain;  ///< empty for ONNX's own
  /// An optional one that is left out has an empty name.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  ByName<Attribute> attributes;

  /// Empty if it is left out.
  const std::string& input(size_t index) const;
  /// The outer tensors that its subgraphs read.
  std::vector<std::string> captures() const;
  /// Its inputs and its captures.
  std::vector<std::string> reads() const;
  /// Its name, or its first output's if it has none.
  const std::string& label() const;
  /// Whether it is this operator of ONNX's own.
  bool is(std::string_view op) const { return op_type == op && domain.empty(); }
  bool has_subgraphs() const;

  template <typename T>
  const T* find(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }
  template <typename T>
  T get(std::string_view attribute, const T& fallback) const {
    const T* value = find<T>(attribute);
    return value ? *value : fallback;
  }
};

struct ValueType {
  ElementType element = ElementType::undefined;
  std::optional<Shape> shape;
  std::vector<std::string> size_names;  ///< per axis, the symbol of a dynamic size, or empty
  std::optional<Opaque> other;          ///< the type of a sequence, map or optional
};

struct Graph {
  std::vector<std::string> inputs;  ///< those without a default value
  std::vector<std::string> outputs;
  std::vector<Node> nodes;  ///< each after those it reads
  TensorMap constants;      ///< initializers and Constant nodes alike
  ByName<ValueType> types;  ///< as far as they are known

  const Tensor* constant(std::string_view name) const;
  /// Where one of its own nodes stands among them.
  size_t position(const Node& node) const { return &node - nodes.data(); }
  /// `undefined` if it is not known.
  ElementType element_type(std::string_view name) const;
  /// Null if not even the rank is known.
  const Shape* shape(std::string_view name) const;
};

struct Model {
  std::string path;
  std::string producer;
  int64_t ir_version = 0;
  ByName<int64_t> opsets;         ///< by domain
  std::vector<Opaque> functions;  ///< those that could not be inlined
  Graph graph;
  std::vector<std::pair<std::string, std::string>> metadata;

  /// A model of another graph that is read by the same rules, such as a part of this one.
  Model with_graph(Graph other) const {
    return {.path = path,
            .ir_version = ir_version,
            .opsets = opsets,
            .functions = functions,
            .graph = std::move(other)};
  }
};

Node cast_node(const std::string& from, const std::string& to, ElementType type);

/// Lets `edit` change each graph that is an attribute of the node. Copies of the node keep theirs.
void edit_subgraphs(Node& node,
                    const std::function<void(const std::string& attribute, Graph&)>& edit);

/// Calls `visit` on the graph and then on every graph nested in it.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);

/// Inputs first, and then each node's constants before its results.
std::vector<std::string> tensors_in_order(const Graph& graph);

/// The axis that a possibly negative attribute stands for.
std::optional<size_t> resolve_axis(int64_t axis, size_t rank);

}  // namespace quantscope::inline graph
