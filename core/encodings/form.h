#pragma once

#include <string>

#include "core/graph/graph.h"

namespace quantscope::inline encodings {

/// "float32", "float16", "bfloat16", "Q/DQ", "QOperator", "dynamic" or "weights only".
std::string form_of(const Graph& graph);

}  // namespace quantscope::inline encodings
