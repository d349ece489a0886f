#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/stats/channel_axis.h"
#include "core/stats/error_sums.h"
#include "core/tensor/tensor.h"

// How well a number format suits a series of tensors. A figure per channel is empty if the tensors
// had no steady channel axis.

namespace quantscope::inline stats {

/// The share of values beyond a format's limits.
class ClipTally {
 public:
  explicit ClipTally(std::optional<size_t> channel_axis) : axis_(channel_axis) {}

  void add(const Tensor& values, Extent limits);
  void append(const ClipTally& later);
  void pack(Packer& packer) { packer(axis_, elements_, clipped_); }

  std::optional<double> share() const;
  std::vector<float> share_per_channel() const;

 private:
  ChannelAxis axis_;
  uint64_t elements_ = 0;
  std::vector<uint64_t> clipped_;
};

/// Which codes of an integer type of at most 16 bits occur. Per channel, of at most 8.
class CodeTally {
 public:
  explicit CodeTally(std::optional<size_t> channel_axis) : axis_(channel_axis) {}

  /// Wider codes, such as a bias's, are passed over.
  void add(const Tensor& codes);
  void append(const CodeTally& later);
  void pack(Packer& packer);

  std::optional<uint64_t> used() const;
  std::vector<float> used_per_channel() const;

 private:
  /// `seen_`, with all channels as one.
  std::vector<uint8_t> seen_anywhere() const;

  ChannelAxis axis_;
  size_t row_bytes_ = 0;
  std::vector<uint8_t> seen_;  ///< a row for each channel, with a bit for each code
};

}  // namespace quantscope::inline stats
