#pragma once

#include "core/graph/graph.h"

namespace quantscope {

/// Adds to the types of every graph in the model what ONNX's inference finds when the inputs have
/// the shapes of `sample`. What lies behind an operator that it does not know stays as declared.
void infer_types(Model& model, const TensorMap& sample);

}  // namespace quantscope
