#pragma once

#include <span>
#include <vector>

#include "core/graph/linear_layer.h"

namespace quantscope::quantize {

/// Some of the input patches that a layer's kernels are multiplied with, spread evenly over all
/// samples and places.
class Patches {
 public:
  /// Not for a ConvTranspose.
  Patches(const LinearLayer& layer, const Graph& graph, std::span<const Tensor> inputs,
          size_t most);

  size_t count() const { return starts_.size(); }

  /// Of some input channels, one patch after the other, each in the order of an output channel's
  /// weights. `inputs` are shaped like those above. What is not finite counts as 0.
  std::vector<float> gather(std::span<const Tensor> inputs, size_t first, size_t channels) const;
  /// Likewise of tensors that are shaped like the layer's results: some channels at each patch's
  /// place.
  std::vector<float> gather_results(std::span<const Tensor> results, size_t first,
                                    size_t channels) const;
  /// Whether they are so shaped.
  bool fit_results(std::span<const Tensor> results) const;

 private:
  struct Start {
    size_t sample;
    size_t offset;          ///< of its row of the batch
    size_t channel_stride;  ///< the elements in one channel
    size_t result_offset;   ///< of its place in the first channel
    size_t result_stride;
  };

  std::vector<size_t> result_sizes_;
  size_t kernel_;
  std::vector<Start> starts_;
  std::vector<int64_t> offsets_;  ///< for each patch, those of the kernel's elements in a channel
};

/// The mean of all of one sample's patches, for all groups in a row.
std::vector<float> mean_patch(const LinearLayer& layer, const Graph& graph, const Tensor& input);

}  // namespace quantscope::quantize
