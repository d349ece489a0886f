#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/linear_layer.h"

// Which nodes compute on codes, and which tensors thus need a quantizer.

namespace quantscope::quantize {

enum class Role : uint8_t {
  product,  ///< a convolution or a matrix product
  elementwise,
  pass_through,  ///< hands its input's codes on
  concat,
};

/// A node with the bias and the clamp that follow it: what one integer kernel computes. It knows
/// them by position, and so holds for any copy of the graph with other values.
struct QuantizedLayer {
  Role role = Role::elementwise;
  std::vector<size_t> nodes;
  std::vector<size_t> operands;  ///< those of its first node that are codes
  std::vector<std::string> outputs;
  std::optional<LinearLayer> linear;

  const Node& head(const Graph& graph) const { return graph.nodes[nodes.front()]; }
};

using QuantizedLayers = std::vector<QuantizedLayer>;

/// Every product on float32, and the cheap operators that only such layers feed. Left in float
/// are normalizations with the sums that they read, and what merely moves results on to float
/// nodes or outputs.
QuantizedLayers place_quantizers(const Graph& graph);

/// Less the layers that have a node for which `stays_float` holds.
QuantizedLayers without(QuantizedLayers layers, const Graph& graph,
                        const std::function<bool(const Node&)>& stays_float);

/// Those that the layers read or write, in the order in which they come to be.
std::vector<std::string> activations_of(const QuantizedLayers& layers, const Graph& graph);

/// The activations of which static quantization needs statistics, whatever its settings.
std::vector<std::string> tensors_to_calibrate(const Graph& graph);

/// Copies constants, so that no bias has two readers, and all readers of another constant want the
/// same codes.
void separate_constants(Graph& graph, const QuantizedLayers& layers);

}  // namespace quantscope::quantize
