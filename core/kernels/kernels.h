// One maker for each family of layers. It gives nothing for a layer that it cannot compute.

#pragma once

#include <functional>
#include <span>

#include "core/kernels/arithmetic.h"
#include "core/kernels/integer_layer.h"
#include "core/run/simulator.h"

namespace quantscope::kernels {

/// From the codes of all of a layer's operands to those of its result.
using Compute = std::function<Tensor(std::span<const Tensor> operands)>;

Compute make_convolution(const IntegerLayer& layer, const Arithmetic& arithmetic);
/// A Conv whose output channels each read the input channel of the same index.
Compute make_depthwise(const IntegerLayer& layer, const Arithmetic& arithmetic);
Compute make_transposed_convolution(const IntegerLayer& layer, const Arithmetic& arithmetic);
Compute make_matrix_product(const IntegerLayer& layer, const Arithmetic& arithmetic);
/// Add, Sub and Mul.
Compute make_elementwise(const IntegerLayer& layer, const Arithmetic& arithmetic);
Compute make_concat(const IntegerLayer& layer, const Arithmetic& arithmetic);
Compute make_pool(const IntegerLayer& layer, const Arithmetic& arithmetic);

/// Calls the function above that suits the layer's operator. Nothing if none can compute it.
std::optional<Kernel> kernel_for(const IntegerLayer& layer, const Arithmetic& arithmetic);

/// For a MatMulInteger of a DynamicQuantizeLinear's codes and constant int8 weights.
std::optional<Kernel> make_dynamic_product(const Node& node, const GraphIndex& index,
                                           const Arithmetic& arithmetic);

/// The error for operands whose shapes do not suit the layer.
RuntimeError misfit(const IntegerLayer& layer, std::span<const Tensor> operands);

/// The batch and the channels, and then the sizes of one channel.
Shape with_channels(int64_t batch, size_t channels, Shape sizes);

/// So many numbers of scratch space stay in a core's cache.
inline constexpr size_t kTileSize = size_t{1} << 17;

}  // namespace quantscope::kernels
