#pragma once

#include "core/graph/graph.h"

namespace quantscope::inline encodings {

/// ONNX Runtime's optimizer gives convolutions and pools a form with the channels last, which no
/// float operator has. Each such node gets its usual form, between two Transposes. It keeps the
/// name of its result, unless that is an output.
void put_channels_first(Graph& graph);

}  // namespace quantscope::inline encodings
