#pragma once

#include <cstdint>
#include <string>

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// A uint8 code less the int8 code for the same number, when the zero points differ by as much.
inline constexpr int32_t kUnsignedShift = 128;

/// Appends nodes that turn 8-bit codes into those of `type`, the other one of int8 and uint8. The
/// runtime folds them if the codes are constant.
void add_code_shift(Graph& graph, const std::string& from, const std::string& to, ElementType type);

}  // namespace quantscope::inline graph
