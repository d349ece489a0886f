#include "core/samples/images/picture.h"

#include <cmath>

#include "core/samples/images/image_layout.h"
#include "core/samples/images/resize.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
namespace {

constexpr size_t kThumbnailSide = 80;
constexpr size_t kLargeThumbnailSide = 176;
/// With a shorter side it is more likely a few features.
constexpr int64_t kLeastSide = 4;

std::optional<ImageLayout> layout_of(const Shape& shape) {
  const std::optional<ImageLayout> layout = image_layout({.shape = shape});
  const bool fits = layout && std::min(layout->width, layout->height) >= kLeastSide &&
                    static_cast<uint64_t>(layout->width * layout->height) <= kMostPixels;
  return fits ? layout : std::nullopt;
}

Image to_image(std::span<const float> values, const ImageLayout& layout) {
  float low = std::numeric_limits<float>::infinity();
  float high = -low;
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double gain = high > low ? 255 / (double{high} - low) : 0;

  Image image({static_cast<size_t>(layout.width), static_cast<size_t>(layout.height)});
  const size_t pixels = image.size.width * image.size.height;
  const auto channels = static_cast<size_t>(layout.channels);
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    for (size_t colour = 0; colour < 3; ++colour) {
      const size_t channel = colour % channels;
      const float value =
          values[layout.channels_last ? pixel * channels + channel : channel * pixels + pixel];
      image.values[pixel * Image::kPixelValues + colour] =
          std::isfinite(value) ? static_cast<uint8_t>(std::lround((double{value} - low) * gain))
                               : 0;
    }
  }
  return image;
}

}  // namespace

std::optional<size_t> colour_axis(const Shape& shape) {
  const std::optional<ImageLayout> layout = layout_of(shape);
  if (!layout) return std::nullopt;
  return shape.size() - (layout->channels_last ? 1 : 3);
}

std::optional<Picture> picture_of(const Tensor& tensor, size_t most_side, bool is_bgr) {
  const std::optional<ImageLayout> layout = layout_of(tensor.shape());
  if (!layout || !is_numeric(tensor.type())) return std::nullopt;
  const Tensor floats = convert(tensor, ElementType::float32);
  const auto count = static_cast<size_t>(layout->channels * layout->height * layout->width);
  Image image = to_image(floats.values<float>().first(count), *layout);

  if (const size_t longest = std::max(image.size.width, image.size.height); longest > most_side) {
    const auto shrunk = [&](uint64_t side) {
      return std::max<size_t>(side * most_side / longest, 1);
    };
    const ImageSize size = {shrunk(image.size.width), shrunk(image.size.height)};
    image = resize(image, size, {.size = size}, Filter::pillow);
  }
  Picture picture{image.size.width, image.size.height};
  for (size_t at = 0; at < image.values.size(); at += Image::kPixelValues) {
    for (size_t colour = 0; colour < 3; ++colour) {
      picture.rgb.push_back(image.values[at + (is_bgr ? 2 - colour : colour)]);
    }
  }
  return picture;
}

std::optional<Picture> thumbnail_of(const Sample& sample, bool is_large) {
  const size_t side = is_large ? kLargeThumbnailSide : kThumbnailSide;
  for (const auto& [name, tensor] : sample.inputs) {
    if (auto picture = picture_of(tensor, side, sample.is_bgr)) return picture;
  }
  return std::nullopt;
}

std::optional<ImageLayout> pictured_layout(const Sample& sample) {
  for (const auto& [name, tensor] : sample.inputs) {
    if (auto layout = layout_of(tensor.shape()); layout && is_numeric(tensor.type())) return layout;
  }
  return std::nullopt;
}

Picture mask_picture(std::span<const int64_t> classes, size_t width, size_t height) {
  const size_t step = (std::max(width, height) + kLargeThumbnailSide - 1) / kLargeThumbnailSide;
  Picture picture{(width + step - 1) / step, (height + step - 1) / step};
  for (size_t y = 0; y < height; y += step) {
    for (size_t x = 0; x < width; x += step) {
      // Odd factors give each of 256 classes another colour, and neighbours unlike ones.
      for (const int64_t factor : {37, 157, 229})
        picture.rgb.push_back(static_cast<uint8_t>(classes[y * width + x] % 256 * factor));
    }
  }
  return picture;
}

}  // namespace quantscope::inline samples
