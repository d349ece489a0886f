#pragma once

#include <string>
#include <vector>

#include "core/graph/graph_index.h"

namespace quantscope::inline graph {

/// A compute node with the activations that follow it, or an input of the graph.
struct Layer {
  std::vector<const Node*> nodes;  ///< none for an input
  size_t output_index = 0;         ///< a node with several outputs is a layer for each
  std::string tensor;              ///< its last
  std::vector<size_t> inputs;      ///< the layers that it reads, in the order of its operands
  std::vector<size_t> readers;
  std::vector<std::string> constants;  ///< its constant operands, in their order
  bool is_output = false;
  bool data_shapes_it = false;  ///< its shape depends on values, as after NonMaxSuppression

  bool is_input() const { return nodes.empty(); }
  /// "Input" for an input.
  std::string_view op_type() const;
  /// Its operator, with those that converters exchange for each other under one name.
  std::string_view kind() const;
};

/// The layers of a graph without quantizers, each after those it reads. Shape arithmetic makes no
/// layers. A tensor that no node writes and that is not an input counts as a constant.
std::vector<Layer> find_layers(const Graph& graph);

}  // namespace quantscope::inline graph
