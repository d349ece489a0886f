#include "core/samples/images/framing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <optional>
#include <span>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::inline samples {
namespace {

using Mode = Framing::Mode;

// In the order of their enums.
constexpr auto kModeNames = std::to_array<std::string_view>({"stretch", "crop", "letterbox"});
constexpr auto kFilterNames =
    std::to_array<std::string_view>({"opencv", "pillow", "bicubic", "area"});
constexpr auto kFilterTitles = std::to_array<std::string_view>(
    {"OpenCV bilinear", "Pillow bilinear", "Pillow bicubic", "OpenCV area"});

template <typename Enum>
std::optional<Enum> named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

/// To nearest even, like the Python code whose geometry this file follows.
size_t rounded(double value) { return static_cast<size_t>(std::nearbyint(value)); }

/// Reads "0.95" or "224/232". Returns whether it is a share that a crop can keep.
bool parse_share(std::string_view word, Framing& framing) {
  constexpr double kLeastShare = 0.1;
  const std::vector<std::string_view> parts = split(word, '/');
  if (parts.empty() || parts.size() > 2) return false;
  const double kept = parse_number(parts[0]).value_or(0);
  const double resized = parts.size() == 2 ? parse_number(parts[1]).value_or(0) : 1;
  const bool fits = kept > 0 && kept <= resized && kept / resized >= kLeastShare &&
                    resized <= static_cast<double>(kMostPixels);
  if (!fits) return false;
  framing.kept = kept;
  framing.resized = resized;
  return true;
}

/// Returns whether the word is an option of the framing's mode.
bool apply_option(std::string_view word, Framing& framing) {
  const int64_t grey = parse_integer(word).value_or(-1);
  if (const std::optional<Filter> filter = named<Filter>(kFilterNames, word)) {
    framing.filter = *filter;
  } else if (framing.mode == Mode::crop && word == "floor") {
    framing.rounds_down = true;
  } else if (framing.mode == Mode::crop && word == "squash") {
    framing.squashes = true;
  } else if (framing.mode == Mode::letterbox && word == "top-left") {
    framing.top_left = true;
  } else if (framing.mode == Mode::letterbox && grey >= 0 && grey <= 255) {
    framing.pad = static_cast<uint16_t>(grey);
  } else {
    return framing.mode == Mode::crop && parse_share(word, framing);
  }
  return true;
}

/// As torchvision's Resize and CenterCrop.
template <typename Level>
ImageOf<Level> crop(const ImageOf<Level>& image, ImageSize size, const Framing& framing) {
  const uint64_t width = image.size.width;
  const uint64_t height = image.size.height;
  const auto with_margin = [&](size_t side) {
    return static_cast<size_t>(static_cast<double>(side) * framing.resized / framing.kept);
  };
  ImageSize scaled{with_margin(size.width), with_margin(size.height)};
  if (!framing.squashes) {
    scaled = scaled.width * height >= scaled.height * width
                 ? ImageSize{scaled.width, static_cast<size_t>(scaled.width * height / width)}
                 : ImageSize{static_cast<size_t>(scaled.height * width / height), scaled.height};
  }
  const auto half = [&](size_t spare) {
    return framing.rounds_down ? spare / 2 : rounded(static_cast<double>(spare) / 2);
  };
  const Window centre{half(scaled.width - size.width), half(scaled.height - size.height), size};
  return resize(image, scaled, centre, framing.filter);
}

/// Centred, as Ultralytics' LetterBox; in the corner, as YOLOX, which rounds sizes down.
template <typename Level>
ImageOf<Level> letterbox(const ImageOf<Level>& image, ImageSize size, const Framing& framing) {
  const auto width = static_cast<double>(image.size.width);
  const auto height = static_cast<double>(image.size.height);
  const double scale =
      std::min(static_cast<double>(size.width) / width, static_cast<double>(size.height) / height);
  const auto scale_side = [&](double side) {
    return std::max<size_t>(rounded(framing.top_left ? std::floor(side * scale) : side * scale), 1);
  };
  const ImageSize scaled{scale_side(width), scale_side(height)};
  const ImageOf<Level> inner = resize(image, scaled, {.size = scaled}, framing.filter);

  const size_t left = framing.top_left ? 0 : (size.width - scaled.width) / 2;
  const size_t top = framing.top_left ? 0 : (size.height - scaled.height) / 2;
  ImageOf<Level> box(size, static_cast<Level>(framing.pad));
  for (size_t y = 0; y < scaled.height; ++y) {
    std::copy_n(inner.pixel(0, y), scaled.width * Image::kPixelValues, box.pixel(left, top + y));
  }
  return box;
}

}  // namespace

Framing parse_framing(std::string_view text) {
  const std::string subject = "--preprocess " + std::string(text);
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> words = split(lower, ':');
  const std::optional<Mode> mode = named<Mode>(kModeNames, words.front());
  if (!mode) throw InputError(subject, "no such mode", "Use stretch, crop or letterbox");

  Framing framing{.mode = *mode, .filter = mode == Mode::crop ? Filter::pillow : Filter::opencv};
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (apply_option(word, framing)) continue;
    throw InputError(subject, "'" + std::string(word) + "' is not an option of this mode",
                     "Use opencv, area, pillow or bicubic; crop also takes floor, squash and a "
                     "share from 0.1 to 1, and letterbox top-left and a padding from 0 to 255");
  }
  return framing;
}

std::string describe(const Framing& framing, std::string_view size) {
  const std::string to = " to " + std::string(size) + " (" +
                         std::string(kFilterTitles.at(static_cast<size_t>(framing.filter)));
  if (framing.mode == Mode::stretch) return "stretched" + to + ")";
  if (framing.mode == Mode::crop) {
    return std::format("centre-cropped{}, {:.3g}% of {} side)", to,
                       100 * framing.kept / framing.resized,
                       framing.squashes ? "each" : "the shorter");
  }
  return "letterboxed" + to + (framing.top_left ? ", top left" : ", centred") + ", padded with " +
         std::to_string(framing.pad) + ")";
}

template <typename Level>
ImageOf<Level> frame(const ImageOf<Level>& image, ImageSize size, const Framing& framing) {
  if (framing.mode == Mode::crop) return crop(image, size, framing);
  if (framing.mode == Mode::letterbox) return letterbox(image, size, framing);
  return resize(image, size, {.size = size}, framing.filter);
}

template Image frame(const Image&, ImageSize, const Framing&);
template Image16 frame(const Image16&, ImageSize, const Framing&);

}  // namespace quantscope::inline samples
