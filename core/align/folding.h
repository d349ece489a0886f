#pragma once

#include <optional>
#include <vector>

#include "core/align/alignment.h"
#include "core/align/evidence.h"

// Converters fold a BatchNormalization, a bias or an activation into the layer before it. One layer
// on one side then stands for a chain on the other.

namespace quantscope::align {

/// A layer's only reader, if it is of a kind that gets folded.
std::optional<size_t> foldable_reader(const std::vector<Layer>& layers, size_t layer);

/// Given the longest chains that start at two counterparts, keeps of each as much as ends in the
/// same tensor.
void trim_chains(const std::vector<Layer>& reference, const std::vector<Layer>& candidate,
                 Evidence& evidence, LayerPair& pair);

}  // namespace quantscope::align
