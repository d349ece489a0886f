#pragma once

#include "core/graph/graph.h"

// Each session keeps its own copy of the weights, as floats and in its kernels' order, and a
// comparison has four. What a session is fed, it reads in place. That is slower, so it is for
// models that might not fit otherwise.

namespace quantscope::inline run {

/// Whether its weights take over 400 MB as floats.
bool is_heavy(const Graph& graph);

/// Makes the large constants the graph's last inputs, and returns them.
TensorMap take_out_weights(Graph& graph);
/// Likewise those that are only looked up, such as embeddings, which no kernel reorders, and a
/// large table that a MatMul reads transposed.
TensorMap take_out_tables(Graph& graph);

}  // namespace quantscope::inline run
