#pragma once

#include <optional>
#include <string>

#include "core/graph/graph_index.h"
#include "core/stats/figures.h"

namespace quantscope::inline graph {

/// A constant's value, also behind the nodes that exporters leave unfolded: Identity, Cast,
/// Reshape, Transpose, a small ConstantOfShape, and a Clip on codes.
std::optional<Tensor> constant_value(const GraphIndex& index, const std::string& name);

/// A Transpose's order of axes. Nothing if it does not fit the rank.
std::optional<Shape> axis_order(const Node& transpose, size_t rank);

/// Between what a Relu or a Clip keeps its values. Nothing if a bound is not constant.
std::optional<Range> clamp_bounds(const Node& clamp, const GraphIndex& index);

}  // namespace quantscope::inline graph
