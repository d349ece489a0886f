// Reads a model as its makers think of it: as repeated blocks of layers with roles. All of it goes
// by operators and shapes, and by no name but those of the inputs.

#pragma once

#include <vector>

#include "core/graph/layers.h"

namespace quantscope::inline graph {

/// `layers` are those of `lifted`, which has the weights' types. `model` has the inputs' types.
void find_structure(std::vector<Layer>& layers, const Graph& lifted, const Graph& model);

// Its steps, in their order.

/// Sets `last_step` and `whole_op_type`.
void join_steps(std::vector<Layer>& layers, const Graph& lifted);
/// Sets `block`.
void find_blocks(std::vector<Layer>& layers, const Graph& lifted);
/// Sets `role`, and takes out of the last block what only follows it.
void name_roles(std::vector<Layer>& layers, const Graph& lifted);

/// Null unless the layer is a product with constant weights.
const Shape* weight_shape_of(const Layer& layer, const Graph& lifted);
/// A fused attention operator, or a Softmax between two products of activations.
bool is_attention(size_t layer, const std::vector<Layer>& layers);
bool is_normalization(const Layer& layer);

}  // namespace quantscope::inline graph
