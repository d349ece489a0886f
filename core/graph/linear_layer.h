#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/graph/weight_matrix.h"

namespace quantscope::inline graph {

/// A convolution or matrix product that computes weight · input + bias, both constant float32. It
/// knows its nodes by position, and so holds for any copy of the graph with other values.
class LinearLayer {
 public:
  static std::optional<LinearLayer> of(const Node& node, const GraphIndex& index);

  const WeightMatrix& matrix() const { return matrix_; }
  const Node& node(const Graph& graph) const { return graph.nodes[node_]; }
  /// The position of the Add that gives a MatMul its bias.
  std::optional<size_t> bias_add() const { return bias_add_; }
  /// As if that Add were a layer of its own.
  void leave_out_bias_add() {
    bias_add_.reset();
    bias_index_ = 2;
    takes_bias_ = false;
  }
  /// Of its input and its output: 1, or -1 for the last.
  int64_t channel_axis() const { return channel_axis_; }

  const std::string& input(const Graph& graph) const { return node(graph).input(0); }
  const std::string& output(const Graph& graph) const;
  const std::string& weight_name(const Graph& graph) const { return node(graph).input(1); }
  const Tensor& weight(const Graph& graph) const { return *graph.constant(weight_name(graph)); }
  /// Empty if it has no bias.
  const std::string& bias_name(const Graph& graph) const;
  /// Zeros if it has none.
  std::vector<float> bias(const Graph& graph) const;
  /// All but a MatMul without an Add do.
  bool takes_bias() const { return takes_bias_; }

  /// For all readers of the constant. A layer without a bias gets one.
  void set_bias(Graph& graph, const std::vector<float>& values, Names& names) const;
  /// Gives it a copy of the weight or the bias, which no other node reads.
  void own_weight(Graph& graph, Names& names) const;
  void own_bias(Graph& graph, Names& names) const;

 private:
  bool find_bias_add(const GraphIndex& index);
  std::string& bias_operand(Graph& graph) const;

  WeightMatrix matrix_;
  size_t node_ = 0;
  std::optional<size_t> bias_add_;
  size_t bias_index_ = 2;  ///< among the operands of the node or the Add
  int64_t channel_axis_ = 1;
  bool takes_bias_ = true;
};

}  // namespace quantscope::inline graph
