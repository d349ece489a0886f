#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph_index.h"
#include "core/graph/linear_layer.h"
#include "core/stats/figures.h"

namespace quantscope::inline graph {

/// A compute node with the nodes that are fused to it, or an input of the graph. It points into
/// the graph, which may be moved and may change its values, but must keep its nodes.
struct Layer {
  std::vector<const Node*> nodes;  ///< none for an input
  size_t output_index = 0;         ///< a node with several outputs is a layer for each
  std::string tensor;              ///< its last
  std::optional<LinearLayer> linear;
  Range clamp = {-INFINITY, INFINITY};  ///< what its activations leave, where that is known
  bool is_quantized = false;            ///< the policy calls its operands and its tensor encoded

  // Its place in the graph, which only `find_layers` fills in.
  std::vector<size_t> inputs;  ///< the layers that it reads, in the order of its operands
  std::vector<size_t> readers;
  std::vector<std::string> constants;  ///< its constant operands, in their order
  bool is_output = false;
  bool follows_a_product = false;  ///< it or an earlier layer multiplies matrices
  bool data_shapes_it = false;     ///< its shape depends on values, as after NonMaxSuppression

  // Its place in the model's structure, which only `find_structure` fills in.
  std::optional<size_t> block;  ///< among the repeated blocks
  std::string role;             ///< within that block
  /// If it is a step of a product with its bias, or of a spelled-out norm or GELU: the last step.
  std::optional<size_t> last_step;
  std::string_view whole_op_type;  ///< the one operator that those steps stand for
  bool is_auxiliary = false;       ///< it only computes with masks, positions or token ids

  bool is_input() const { return nodes.empty(); }
  const Node& head() const { return *nodes.front(); }
  /// The inputs of its first node that an integer kernel takes as codes. The bias is not one.
  std::span<const std::string> operands() const;
  /// "Input" for an input.
  std::string_view op_type() const;
  /// Its operator, with those that converters exchange for each other under one name.
  std::string_view kind() const;
};

/// What a layer takes in besides a Relu or a Clip with fixed limits.
struct FusionPolicy {
  bool bias = false;  ///< the Add after a MatMul
  bool leaky_relu = false;
  /// A layer ends at the first tensor that is encoded. Without this, none is.
  std::function<bool(const std::string&)> is_encoded;
};

/// The layer that starts with one output of a node.
Layer layer_at(const Node& head, size_t output_index, const GraphIndex& index,
               const FusionPolicy& policy);

/// The layers of a graph without quantizers, each after those it reads. Shape arithmetic makes no
/// layers. A tensor that no node writes and that is not an input counts as a constant.
std::vector<Layer> find_layers(const Graph& graph);

}  // namespace quantscope::inline graph
