#include "core/samples/images/image_format.h"

#include <algorithm>
#include <array>
#include <format>

#include "core/base/files.h"

namespace quantscope::inline samples {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view extensions;  ///< each followed by a blank
  std::string_view magic;
  size_t offset = 0;
};

constexpr auto kFormats = std::to_array<Format>({
    {"JPEG", ".jpg .jpeg .jfif .jpe ", "\xFF\xD8"},
    {"PNG", ".png ", "\x89PNG\r\n\x1A\n"},
    {"BMP", ".bmp .dib ", "BM"},
    {"WebP", ".webp ", "WEBP", 8},
    {"TIFF", ".tif .tiff ", "II*\0"sv},
    {"TIFF", "", "MM\0*"sv},
    {"TIFF", "", "II+\0"sv},
    {"TIFF", "", "MM\0+"sv},
    {"HEIC", ".heic .heif .hif ", "ftyphei", 4},
    {"HEIC", "", "ftypmif1", 4},
    {"AVIF", ".avif ", "ftypavi", 4},
    {"GIF", ".gif ", "GIF8"},
    {"JPEG 2000", ".jp2 .j2k .jpx ", "jP  ", 4},
    {"JPEG XL", ".jxl ", "JXL ", 4},
    {"JPEG XL", "", "\xFF\x0A"},
    {"OpenEXR", ".exr ", "v/1\x01"},
    {"Photoshop", ".psd ", "8BPS"},
    {"DICOM", ".dcm ", "DICM", 128},
    {"QOI", ".qoi ", "qoif"},
    {"Netpbm", ".ppm .pgm .pbm .pnm .pam .pfm "},
    {"Radiance HDR", "", "#?RADIANCE"},
    {"TGA", ".tga "},
    {"PCX", ".pcx "},
    {"camera raw", ".dng .cr2 .cr3 .nef .arw .orf .raf .rw2 "},
});

template <typename Predicate>
std::string_view first_format(Predicate matches) {
  const auto found = std::ranges::find_if(kFormats, matches);
  return found == kFormats.end() ? "" : found->name;
}

}  // namespace

std::string_view image_format_named(std::string_view path) {
  const std::string ending = extension(path) + " ";
  if (ending.size() == 1) return {};
  return first_format(
      [&](const Format& format) { return format.extensions.find(ending) != std::string::npos; });
}

std::string_view image_format_of(std::string_view content) {
  return first_format([&](const Format& format) {
    return !format.magic.empty() && content.size() > format.offset &&
           content.substr(format.offset).starts_with(format.magic);
  });
}

void require_readable_format(std::string_view format, std::string_view name) {
  constexpr auto kRead = std::to_array<std::string_view>({"JPEG", "PNG", "BMP", "WebP", "TIFF"});
  if (std::ranges::count(kRead, format) > 0) return;
  throw InputError(name, std::format("{} images are not read", format),
                   std::format("Convert it to {}, or take it out of the data", kImageFormats));
}

void require_decodable_size(ImageSize size, std::string_view name) {
  const uint64_t pixels = uint64_t{size.width} * size.height;
  if (pixels > 0 && pixels <= kMostPixels) return;
  throw InputError(name, "the image is " + describe(size) + " pixels",
                   "Use one of between 1 and 134 million pixels");
}

InputError undecodable_image(std::string_view name, std::string_view detail) {
  return {name, std::format("the image cannot be decoded ({})", detail),
          "Save it again, or take it out of the data"};
}

}  // namespace quantscope::inline samples
