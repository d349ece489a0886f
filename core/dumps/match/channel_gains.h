#pragma once

#include "core/align/channel_factors.h"
#include "core/dumps/match/value_grid.h"

namespace quantscope::dumps {

/// What a device's channels are multiplied by, against the model's. None means 1.
struct ChannelGains {
  size_t axis = 0;
  align::Factors factors;

  /// Both return float32.
  Tensor to_device(const Tensor& values) const;
  Tensor to_model(const Tensor& values) const;
};

/// The positive gains that take `expected` closest to `device`, ignoring outliers. A channel that
/// the device has wrongly set to zero gets no gain that would hide the fault.
ChannelGains fit_channel_gains(const Tensor& expected, const Tensor& device, size_t axis,
                               const ValueGrid& grid);

}  // namespace quantscope::dumps
