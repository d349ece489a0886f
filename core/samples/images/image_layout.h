#pragma once

#include <cstdint>
#include <optional>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Where an input keeps the parts of an image: NCHW or NHWC, with or without the N.
struct ImageLayout {
  std::optional<int64_t> batch;  ///< nothing without a batch axis
  bool channels_last = false;
  int64_t channels = 3;
  int64_t height = kDynamic;
  int64_t width = kDynamic;

  Shape shape() const;
};

/// Told by the axis of 1 or 3 channels. Where the shape leaves it open: NCHW, 3 channels and a
/// batch of 1. Nothing if no image fits the shape.
std::optional<ImageLayout> image_layout(const InputSpec& input);

}  // namespace quantscope::inline samples
