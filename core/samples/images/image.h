#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace quantscope::inline samples {

struct ImageSize {
  size_t width = 0;
  size_t height = 0;

  friend bool operator==(ImageSize, ImageSize) = default;
};

/// "640x480"
inline std::string describe(ImageSize size) {
  return std::to_string(size.width) + "x" + std::to_string(size.height);
}

/// Rows of pixels: blue, green, red and a fourth value that means nothing.
template <typename Level>
struct ImageOf {
  static constexpr size_t kPixelValues = 4;
  static constexpr size_t kBlue = 0;
  static constexpr size_t kGreen = 1;
  static constexpr size_t kRed = 2;

  ImageSize size;
  std::vector<Level> values;

  explicit ImageOf(ImageSize image_size, Level grey = 0)
      : size(image_size), values(size.width * size.height * kPixelValues, grey) {}

  const Level* pixel(size_t x, size_t y) const {
    return values.data() + (y * size.width + x) * kPixelValues;
  }
  Level* pixel(size_t x, size_t y) { return values.data() + (y * size.width + x) * kPixelValues; }
};

using Image = ImageOf<uint8_t>;
using Image16 = ImageOf<uint16_t>;
/// At the depth of its file.
using AnyImage = std::variant<Image, Image16>;

/// ITU-R BT.601, in the fixed point of Pillow and libjpeg. For levels of up to 16 bits.
inline int luma(uint32_t red, uint32_t green, uint32_t blue) {
  return static_cast<int>((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16);
}

/// Of an image that is decoded or made. More would not fit WebAssembly's memory.
inline constexpr uint64_t kMostPixels = uint64_t{1} << 27;

}  // namespace quantscope::inline samples
