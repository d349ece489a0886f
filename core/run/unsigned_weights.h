#pragma once

#include "core/graph/graph.h"

namespace quantscope {

/// Shifts the int8 weights and zero points of QLinearMatMul nodes with uint8 activations to uint8,
/// which changes no result but keeps x86 processors without VNNI from saturating. ONNX Runtime's
/// own setting for this passes over the operator from opset 21 on.
Graph with_unsigned_weights(Graph graph);

}  // namespace quantscope
