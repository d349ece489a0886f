#pragma once

#include <cstdint>
#include <vector>

#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// Which channels can be multiplied by a gain without changing what the model computes: the layers
/// that write them take the gain into their weights, those that read them take it out, and all
/// nodes in between commute with it. Channels that must have the same gain share a link.
struct ChannelLinks {
  /// The link of all channels whose gain is 1.
  static constexpr uint32_t kFixed = 0;

  ByName<std::vector<uint32_t>> of_tensor;  ///< for each index along axis 1
  size_t count = 1;
  /// The outputs of Clip(0, cap), which commutes only as long as no value reaches the cap.
  ByName<float> caps;
  /// The nodes whose constants make up for any gains of their input and their result.
  std::vector<const Node*> gate_factors;

  std::vector<uint32_t> of(const std::string& tensor, size_t channels) const;
};

/// The graph needs static types. With `only`, the links that none of those tensors has are fixed.
ChannelLinks link_channels(const Graph& graph, const std::vector<Layer>& layers,
                           const calibrate::Statistics& statistics, const NameSet* only = nullptr);

}  // namespace quantscope::quantize
