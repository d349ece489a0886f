#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// The version of ONNX's own operators that the model imports; 0 if it imports none.
int64_t opset_of(const Model& model);

/// The last that ONNX has released, which is also the last that our ONNX Runtime runs.
int64_t newest_opset();

/// The IR version that was published with the opset.
int64_t oldest_ir_version_for(int64_t opset);

/// Up or down, with ONNX's converter. Throws InputError if that cannot do it.
void convert_opset(Model& model, int64_t opset);

/// The names of ONNX's own operators, of any version.
std::vector<std::string> standard_operators();

}  // namespace quantscope::inline graph
