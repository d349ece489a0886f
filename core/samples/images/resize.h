#pragma once

#include <cstddef>
#include <cstdint>

#include "core/samples/images/image.h"

namespace quantscope::inline samples {

/// Each follows its library's fixed-point arithmetic, so that a model sees the pixels it sees in
/// the user's own pipeline.
enum class Filter : uint8_t {
  opencv,   ///< INTER_LINEAR: between the nearest two pixels, however much the image shrinks
  pillow,   ///< BILINEAR: widens as the image shrinks, which smooths it
  bicubic,  ///< Pillow's BICUBIC
  area,     ///< OpenCV's INTER_AREA: the mean of the pixels that a new one covers
};

struct Window {
  size_t left = 0;
  size_t top = 0;
  ImageSize size;
};

/// A window of the image as it would be at the size `scaled`; the rest is not computed.
Image resize(const Image& image, ImageSize scaled, const Window& window, Filter filter);
/// For 16 bits both libraries compute in floating point, so a level may differ from theirs by 1.
Image16 resize(const Image16& image, ImageSize scaled, const Window& window, Filter filter);

}  // namespace quantscope::inline samples
