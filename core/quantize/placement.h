#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/layers.h"
#include "core/quantize/settings.h"

// Which nodes compute on codes, and which tensors thus need a quantizer.

namespace quantscope::quantize {

enum class Role : uint8_t {
  product,  ///< a convolution or a matrix product
  elementwise,
  pass_through,  ///< hands its input's codes on
  concat,
};

/// The tensors whose values follow from a product with weights. Masks and positions do not.
NameSet learned_features(const GraphIndex& index);

/// Of a layer that `place_quantizers` gave.
Role role_of(const Layer& layer);
/// The codes that it writes: its tensor, or all outputs of a Split, which share an encoding. None
/// for a product whose result stays in float, which `is_quantized` does not hold for.
std::span<const std::string> results_of(const Layer& layer);

/// Every product on float32, and the cheap operators that only such layers feed. Left in float
/// are normalizations with the sums that they read, and what merely moves results on to float
/// nodes or outputs. With the coverage `products`, so are the results of matrix products, and all
/// cheap operators that lead to no product.
std::vector<Layer> place_quantizers(const Graph& graph, Coverage coverage = Coverage::all);

/// `products` or `all`.
Coverage coverage_for(const Graph& graph, Coverage asked);

/// Less the layers that have a node for which `stays_float` holds.
std::vector<Layer> without(std::vector<Layer> layers,
                           const std::function<bool(const Node&)>& stays_float);

/// Those that the layers read or write, in the order in which they come to be.
std::vector<std::string> activations_of(const std::vector<Layer>& layers, const Graph& graph);

/// The activations of which static quantization needs statistics, whatever its settings.
std::vector<std::string> tensors_to_calibrate(const Graph& graph);

/// Copies constants, so that no bias has two readers, and all readers of another constant want the
/// same codes.
void separate_constants(Graph& graph, const std::vector<Layer>& layers);

}  // namespace quantscope::quantize
