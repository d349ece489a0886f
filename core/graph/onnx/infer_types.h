#pragma once

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// Adds to the types of every graph in the model what ONNX's inference finds when the inputs have
/// the shapes of `sample`. What lies behind an operator that it does not know stays as declared.
void infer_types(Model& model, const TensorMap& sample);

/// Leaves in the main graph only types that hold for all inputs: stored shapes may be stale. The
/// outputs keep their declared ones.
void infer_static_types(Model& model);

}  // namespace quantscope::inline graph
