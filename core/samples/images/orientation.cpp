#include "core/samples/images/orientation.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/io/byte_order.h"

namespace quantscope::inline samples {
namespace {

/// How a shown position maps to a stored one: swap x and y, then count from the far edges.
struct Orientation {
  bool swapped;
  bool from_right;
  bool from_bottom;
};

/// EXIF numbers them from 1.
constexpr auto kOrientations = std::to_array<Orientation>({
    {false, false, false},
    {false, true, false},
    {false, true, true},
    {false, false, true},
    {true, false, false},
    {true, false, true},
    {true, true, true},
    {true, true, false},
});

}  // namespace

uint64_t exif_orientation(std::string_view exif) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr uint64_t kEntrySize = 12;
  const std::endian order = exif.starts_with("MM") ? std::endian::big : std::endian::little;
  const uint64_t directory = load_unsigned(exif, 4, 4, order);
  const uint64_t entries = load_unsigned(exif, directory, 2, order);
  for (uint64_t i = 0; i < entries; ++i) {
    const uint64_t entry = directory + 2 + i * kEntrySize;
    if (load_unsigned(exif, entry, 2, order) == kOrientationTag) {
      return load_unsigned(exif, entry + 8, 2, order);
    }
  }
  return 1;
}

template <typename Level>
ImageOf<Level> upright(ImageOf<Level> image, uint64_t orientation) {
  if (orientation <= 1 || orientation > kOrientations.size()) return image;
  const auto [swapped, from_right, from_bottom] = kOrientations[orientation - 1];
  const auto [width, height] = image.size;
  ImageOf<Level> shown(swapped ? ImageSize{height, width} : image.size);
  for (size_t y = 0; y < shown.size.height; ++y) {
    for (size_t x = 0; x < shown.size.width; ++x) {
      const size_t column = swapped ? y : x;
      const size_t row = swapped ? x : y;
      const Level* stored = image.pixel(from_right ? width - 1 - column : column,
                                        from_bottom ? height - 1 - row : row);
      std::copy_n(stored, Image::kPixelValues, shown.pixel(x, y));
    }
  }
  return shown;
}

template Image upright(Image, uint64_t);
template Image16 upright(Image16, uint64_t);

}  // namespace quantscope::inline samples
