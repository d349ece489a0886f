#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/graph/layers.h"

namespace quantscope::inline graph {

/// For each layer, the axis of its tensor that counts channels or features: set by operators that
/// have a convention, and followed through the others. `shapes` has an entry per layer.
std::vector<std::optional<size_t>> find_channel_axes(std::span<const Layer> layers,
                                                     std::span<const Shape> shapes);

}  // namespace quantscope::inline graph
