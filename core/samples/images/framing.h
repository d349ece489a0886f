#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/samples/images/image.h"
#include "core/samples/images/resize.h"

namespace quantscope::inline samples {

/// How an image comes to have the input's size: the value of --preprocess.
struct Framing {
  enum class Mode : uint8_t { stretch, crop, letterbox };

  Mode mode = Mode::stretch;
  Filter filter = Filter::opencv;
  uint16_t pad = 114;        ///< a letterbox's grey
  bool top_left = false;     ///< a letterbox's image lies in that corner, not in the centre
  bool rounds_down = false;  ///< a crop that cannot lie in the very centre lies up and to the left
  bool squashes = false;     ///< before a crop, each side is resized by itself
  /// A crop keeps `kept` of every `resized` pixels. They stay apart so that sizes come out exactly.
  double kept = 224;
  double resized = 256;
};

/// From MODE[:OPTION]..., such as "crop:0.95" or "letterbox:pillow:0".
Framing parse_framing(std::string_view text);
/// "stretched to 224x224 (OpenCV bilinear)"
std::string describe(const Framing& framing, std::string_view size);

template <typename Level>
ImageOf<Level> frame(const ImageOf<Level>& image, ImageSize size, const Framing& framing);

}  // namespace quantscope::inline samples
