#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/io/packer.h"
#include "core/tensor/layout.h"

namespace quantscope::inline stats {

/// The axis along which a series of tensors is tallied. It is given up if its size changes, as a
/// sequence's length does, or is so large that the tallies would outweigh the tensor.
class ChannelAxis {
 public:
  static constexpr size_t kMaxChannels = 16384;

  explicit ChannelAxis(std::optional<size_t> axis) : axis_(axis) {}

  /// The layout of the next tensor: a single channel once the axis is given up.
  ChannelLayout next(std::span<const int64_t> shape) {
    const ChannelLayout layout = ChannelLayout::around(shape, axis_);
    if (!axis_) return layout;
    if (*axis_ >= shape.size() || layout.channels == 0 || layout.channels > kMaxChannels ||
        layout.channels != channels_.value_or(layout.channels)) {
      axis_.reset();
      return ChannelLayout::around(shape, axis_);
    }
    channels_ = layout.channels;
    return layout;
  }

  /// As if the other's tensors had followed.
  void append(const ChannelAxis& later) {
    if (!later.axis_ || (channels_ && later.channels_ && channels_ != later.channels_))
      axis_.reset();
    if (!channels_) channels_ = later.channels_;
  }
  void pack(Packer& packer) { packer(axis_, channels_); }

  std::optional<size_t> axis() const { return axis_; }

 private:
  std::optional<size_t> axis_;
  std::optional<size_t> channels_;
};

}  // namespace quantscope::inline stats
