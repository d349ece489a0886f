#pragma once

#include <optional>
#include <vector>

#include "core/align/probed_model.h"
#include "core/analysis/analysis.h"

namespace quantscope::align {

/// Layers of the two sides whose tensors stand for the same values. Each side is a chain, of which
/// the last layer has that tensor: a converter may have folded a BatchNormalization or a bias into
/// the layer before it.
struct LayerPair {
  std::vector<size_t> reference;
  std::vector<size_t> candidate;
  MatchMethod method = MatchMethod::structure;
  Shape axes;  ///< the order that takes the candidate's tensor to the reference's layout, if it
               ///< needs one
};

struct Alignment {
  std::vector<LayerPair> pairs;  ///< in the reference's order
  /// For each layer of a side, the pair that it is part of.
  std::vector<std::optional<size_t>> of_reference;
  std::vector<std::optional<size_t>> of_candidate;
};

/// Two models' inputs that get the same data, by name.
struct InputPair {
  std::string reference;
  std::string candidate;
};

/// Walks down the reference from the inputs, and finds each layer's counterpart by structure, or
/// else by name, or else by value.
Alignment align(const ProbedModel& reference, const ProbedModel& candidate,
                const std::vector<InputPair>& inputs);

/// Whether a layer only rearranges or rescales one other, as those do that converters add and drop.
bool is_incidental(const Layer& layer);

}  // namespace quantscope::align
