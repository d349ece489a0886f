#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "core/encodings/encodings.h"
#include "core/graph/linear_layer.h"
#include "core/stats/figures.h"

namespace quantscope::targets {

/// A node with the bias and the activation that follow it before any quantizer: what a chip
/// computes in one go. It holds as long as the graph keeps its nodes.
struct ChipLayer {
  const Node* head = nullptr;
  const Node* last = nullptr;
  std::vector<std::string> operands;  ///< those that hold its numbers, but for the bias
  std::optional<LinearLayer> linear;
  std::string output;
  Range clamp = {-INFINITY, INFINITY};
  bool is_quantized = false;  ///< its operands and its output all have encodings

  /// Whether a ReLU6, or a Clip from 0 or between opposites, ends it.
  bool is_pinned() const;
};

/// In graph order. A node with several outputs is a layer for each.
std::vector<ChipLayer> find_chip_layers(const EncodedModel& model);

}  // namespace quantscope::targets
