#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/graph/linear_layer.h"

namespace quantscope::inline graph {

/// Which places of one input channel a layer's kernel covers as it slides. A matrix product has a
/// kernel of one element and one place to be.
class SlidingWindow {
 public:
  static constexpr int64_t kPadding = -1;

  /// Of a convolution or a pool, over a channel of these sizes. A ConvTranspose's kernel has a
  /// place for each element of that channel, and slides over the output.
  SlidingWindow(const Node& node, std::span<const int64_t> kernel, std::span<const int64_t> sizes);
  SlidingWindow(const LinearLayer& layer, const Graph& graph, const Shape& input);

  size_t places() const { return element_count(place_shape()); }
  Shape place_shape() const;
  /// Of the channel that it slides over.
  Shape channel_shape() const;
  /// For each element of the kernel at one of its places, the offset within the channel.
  std::vector<int64_t> offsets_at(size_t place) const;
  /// Offsets at equal steps, which one element of the kernel visits at consecutive places.
  struct Run {
    size_t element;
    size_t place;
    size_t first;
    size_t count;
    size_t step;
  };
  /// All visits of all elements.
  std::vector<Run> runs() const;
  /// For each element of the kernel, the share of its places at which it is not on the padding.
  std::vector<double> coverage() const;
  /// For each place, how many of the kernel's elements are on the channel, or on its padding too.
  std::vector<int64_t> counts(bool with_padding) const;

 private:
  struct Axis {
    int64_t size;
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t pad_before;
    int64_t pad_after;
    int64_t places;

    int64_t span() const { return (kernel - 1) * dilation + 1; }
    int64_t at(int64_t place, int64_t element) const;
    void share_padding(int64_t total, bool more_after);
    void count_places(const Node& node);
    void transpose(const Node& node, int64_t output_padding, int64_t output_size);
  };

  std::vector<Axis> axes_;
};

}  // namespace quantscope::inline graph
