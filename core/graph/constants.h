#pragma once

#include <optional>
#include <string>

#include "core/graph/graph_index.h"
#include "core/stats/figures.h"

namespace quantscope::inline graph {

/// A constant's value, also behind the Identity and Cast nodes that exporters leave.
std::optional<Tensor> constant_value(const GraphIndex& index, const std::string& name);

/// Between what a Relu or a Clip keeps its values. Nothing if a bound is not constant.
std::optional<Range> clamp_bounds(const Node& clamp, const GraphIndex& index);

}  // namespace quantscope::inline graph
