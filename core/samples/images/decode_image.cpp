#include "core/samples/images/decode_image.h"

#include <webp/decode.h>
#include <wuffs-unsupported-snapshot.c>  // its own header, too

#include <bit>
#include <format>
#include <new>
#include <string>

#include "core/base/error.h"
#include "core/io/byte_order.h"
#include "core/samples/images/decode_tiff.h"
#include "core/samples/images/image_format.h"
#include "core/samples/images/orientation.h"

namespace quantscope::inline samples {
namespace {

constexpr size_t kJpegMagicSize = 2;
constexpr size_t kPngMagicSize = 8;
constexpr size_t kPngDepthOffset = 24;
constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// From the segments before the pixels: each is 0xFF, a kind, a size that counts itself, and data.
std::string_view jpeg_exif(std::string_view jpeg) {
  constexpr uint64_t kApp1 = 0xFFE1;
  constexpr uint64_t kStartOfScan = 0xFFDA;
  for (size_t at = kJpegMagicSize; at + 4 < jpeg.size();) {
    const uint64_t marker = load_unsigned(jpeg, at, 2, std::endian::big);
    const size_t size = load_unsigned(jpeg, at + 2, 2, std::endian::big);
    if (marker == kStartOfScan || size < 2) break;
    const std::string_view data = jpeg.substr(at + 4, size - 2);
    if (marker == kApp1 && data.starts_with(kExifPrefix)) return data.substr(kExifPrefix.size());
    at += 2 + size;
  }
  return {};
}

/// Removes the first chunk of a kind and returns its data. A chunk is a size, a kind, the data
/// and a checksum.
std::string take_png_chunk(std::string& png, std::string_view kind) {
  constexpr size_t kFraming = 12;
  for (uint64_t at = kPngMagicSize; at + kFraming <= png.size();) {
    const uint64_t size = load_unsigned(png, at, 4, std::endian::big);
    if (png.compare(at + 4, 4, kind) == 0) {
      std::string data = png.substr(at + 8, size);
      png.erase(at, kFraming + data.size());
      return data;
    }
    at += kFraming + size;
  }
  return {};
}

/// A chunk is a kind, a size and the data, padded to an even size.
std::string_view webp_exif(std::string_view webp) {
  for (uint64_t at = 12; at + 8 <= webp.size();) {
    const uint64_t size = load_unsigned(webp, at + 4, 4);
    if (webp.substr(at, 4) == "EXIF") {
      const std::string_view data = webp.substr(at + 8, size);
      return data.substr(data.starts_with(kExifPrefix) ? kExifPrefix.size() : 0);
    }
    at += 8 + size + size % 2;
  }
  return {};
}

template <typename Level = uint8_t>
ImageOf<Level> decode_pixels(wuffs_base__image_decoder::unique_ptr decoder, std::string& bytes,
                             std::string_view name) {
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](wuffs_base__status status) {
    if (!status.is_ok()) throw undecodable_image(name, status.message());
  };
  wuffs_base__io_buffer source = wuffs_base__ptr_u8__reader(
      reinterpret_cast<uint8_t*>(bytes.data()), bytes.size(), /*closed=*/true);
  wuffs_base__image_config config{};
  check(decoder->decode_image_config(&config, &source));

  const uint32_t width = config.pixcfg.width();
  const uint32_t height = config.pixcfg.height();
  require_decodable_size({width, height}, name);
  ImageOf<Level> image({width, height});
  config.pixcfg.set(sizeof(Level) == 1 ? WUFFS_BASE__PIXEL_FORMAT__BGRA_NONPREMUL
                                       : WUFFS_BASE__PIXEL_FORMAT__BGRA_NONPREMUL_4X16LE,
                    WUFFS_BASE__PIXEL_SUBSAMPLING__NONE, width, height);
  wuffs_base__pixel_buffer target{};
  check(target.set_from_slice(&config.pixcfg, {reinterpret_cast<uint8_t*>(image.values.data()),
                                               image.values.size() * sizeof(Level)}));
  std::vector<uint8_t> scratch(decoder->workbuf_len().max_incl);
  check(decoder->decode_frame(&target, &source, WUFFS_BASE__PIXEL_BLEND__SRC,
                              {scratch.data(), scratch.size()}, nullptr));
  return image;
}

bool is_16_bit_png(std::string_view start) {
  return image_format_of(start) == "PNG" && load_unsigned(start, kPngDepthOffset, 1) == 16;
}

AnyImage decode_png(std::string& bytes, std::string_view name) {
  // Wuffs would blacken the colour that this chunk declares transparent; Pillow keeps it.
  take_png_chunk(bytes, "tRNS");
  const uint64_t orientation = exif_orientation(take_png_chunk(bytes, "eXIf"));
  auto decoder = wuffs_png__decoder::alloc_as__wuffs_base__image_decoder();
  if (is_16_bit_png(bytes)) {
    return upright(decode_pixels<uint16_t>(std::move(decoder), bytes, name), orientation);
  }
  return upright(decode_pixels(std::move(decoder), bytes, name), orientation);
}

Image decode_webp(std::string_view bytes, std::string_view name) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data, bytes.size(), &features) != VP8_STATUS_OK) {
    throw undecodable_image(name, "its WebP header is damaged");
  }
  if (features.has_animation != 0) require_readable_format("animated WebP", name);
  const ImageSize size{static_cast<size_t>(features.width), static_cast<size_t>(features.height)};
  require_decodable_size(size, name);
  Image image(size);
  if (WebPDecodeBGRAInto(data, bytes.size(), image.values.data(), image.values.size(),
                         static_cast<int>(size.width * Image::kPixelValues)) == nullptr) {
    throw undecodable_image(name, "its WebP data is damaged or cut short");
  }
  return upright(std::move(image), exif_orientation(webp_exif(bytes)));
}

}  // namespace

AnyImage decode_image(const File& file, std::string_view name) {
  std::string bytes = read_all(file);
  const std::string_view format = image_format_of(bytes);
  if (format.empty()) {
    if (bytes.starts_with("version https://git-lfs")) {
      throw InputError(name, "a Git LFS pointer, not the image itself", "Run `git lfs pull`");
    }
    throw InputError(
        name, bytes.empty() ? "the file is empty" : std::format("not a {} image", kImageFormats),
        std::format("Save it as {}, or take it out of the data", kImageFormats));
  }
  require_readable_format(format, name);
  if (format == "JPEG") {
    auto decoder = wuffs_jpeg__decoder::alloc_as__wuffs_base__image_decoder();
    return upright(decode_pixels(std::move(decoder), bytes, name),
                   exif_orientation(jpeg_exif(bytes)));
  }
  if (format == "PNG") return decode_png(bytes, name);
  if (format == "WebP") return decode_webp(bytes, name);
  if (format == "TIFF") return decode_tiff(bytes, name);
  return decode_pixels(wuffs_bmp__decoder::alloc_as__wuffs_base__image_decoder(), bytes, name);
}

std::optional<Image16> decode_if_16_bit(const File& file, std::string_view name) {
  const std::string start = read_some(file, 0, kPngDepthOffset + 1);
  if (!is_16_bit_png(start) && image_format_of(start) != "TIFF") return std::nullopt;
  AnyImage image = decode_image(file, name);
  auto* deep = std::get_if<Image16>(&image);
  return deep != nullptr ? std::optional(std::move(*deep)) : std::nullopt;
}

}  // namespace quantscope::inline samples
