#pragma once

#include "core/base/runtime.h"
#include "core/graph/graph.h"

// On x86 without VNNI, ONNX Runtime adds pairs of uint8 × int8 products in 16 bits, which
// saturates. Its uint8 × uint8 kernels are exact. Its own setting for this,
// session.x64quantprecision, skips weights that are fed or lie outside a subgraph, fails on shared
// weights and zero points, and does not know newer opsets.

namespace quantscope::inline run {

/// Whether the graph, or one nested in it, has an operator that multiplies integer matrices.
bool has_integer_products(const Graph& graph);

/// Found by running one such product.
bool saturates_products(const Runtime& runtime);

/// Shifts the int8 operands that meet uint8 ones to uint8, together with their zero points. That
/// changes no exact result.
void make_weights_unsigned(Model& model);

}  // namespace quantscope::inline run
