#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/tensor/tensor.h"

namespace quantscope::inline tensor {

/// Axis i of the result is axis `order[i]` of the tensor.
Tensor transpose(const Tensor& tensor, std::span<const int64_t> order);

/// The shape that `transpose` gives.
Shape transposed_shape(std::span<const int64_t> shape, std::span<const int64_t> order);

/// One entry along the first axis, without that axis. The elements have 8 bits or more.
Tensor element_of(const Tensor& tensor, size_t index);

/// The inverse, for one or more tensors of one type and shape.
Tensor stacked(std::span<const Tensor> entries);

/// A tensor seen as [outer, channels, inner] around one axis.
struct ChannelLayout {
  size_t outer = 1;
  size_t channels = 1;
  size_t inner = 1;

  /// Without an axis, the whole tensor is one channel.
  static ChannelLayout around(std::span<const int64_t> shape, std::optional<size_t> axis);

  /// Calls `visit(channel, offset)` for each run of `inner` consecutive elements, in order.
  template <typename Visit>
  void for_each_run(Visit visit) const {
    size_t offset = 0;
    for (size_t block = 0; block < outer; ++block) {
      for (size_t channel = 0; channel < channels; ++channel, offset += inner) {
        visit(channel, offset);
      }
    }
  }
};

}  // namespace quantscope::inline tensor
