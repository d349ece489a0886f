#pragma once

#include "core/base/runtime.h"
#include "core/graph/graph.h"

namespace quantscope::passes {

/// As `infer_static_types`, and also behind shapes that the graph computes. Behind an operator that
/// ONNX does not know, the shapes that the model had are taken on trust.
void settle_types(Model& model, const Runtime& runtime);

}  // namespace quantscope::passes
