#include "core/samples/decode_image.h"

#include <wuffs-unsupported-snapshot.c>  // its own header, too

#include <bit>
#include <new>
#include <string>

#include "core/base/error.h"
#include "core/io/byte_order.h"
#include "core/samples/orientation.h"

namespace quantscope {
namespace {

constexpr std::string_view kJpegMagic = "\xFF\xD8";
constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1A\n";
constexpr std::string_view kBmpMagic = "BM";

/// From the segments before the pixels: each is 0xFF, a kind, a size that counts itself, and data.
std::string_view jpeg_exif(std::string_view jpeg) {
  constexpr std::string_view kExifPrefix("Exif\0\0", 6);
  constexpr uint64_t kApp1 = 0xFFE1;
  constexpr uint64_t kStartOfScan = 0xFFDA;
  for (size_t at = kJpegMagic.size(); at + 4 < jpeg.size();) {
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
  for (uint64_t at = kPngMagic.size(); at + kFraming <= png.size();) {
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

Image decode_pixels(wuffs_base__image_decoder::unique_ptr decoder, std::string& bytes,
                    std::string_view name) {
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](wuffs_base__status status) {
    if (status.is_ok()) return;
    throw InputError(name, std::string("the image cannot be decoded (") + status.message() + ")",
                     "Save it again, or take it out of the data");
  };
  wuffs_base__io_buffer source = wuffs_base__ptr_u8__reader(
      reinterpret_cast<uint8_t*>(bytes.data()), bytes.size(), /*closed=*/true);
  wuffs_base__image_config config{};
  check(decoder->decode_image_config(&config, &source));

  const uint32_t width = config.pixcfg.width();
  const uint32_t height = config.pixcfg.height();
  if (const uint64_t pixels = uint64_t{width} * height; pixels == 0 || pixels > kMostPixels) {
    throw InputError(name, "the image is " + describe(ImageSize{width, height}) + " pixels",
                     "Use one of between 1 and 134 million pixels");
  }
  Image image({width, height});
  config.pixcfg.set(WUFFS_BASE__PIXEL_FORMAT__BGRA_NONPREMUL, WUFFS_BASE__PIXEL_SUBSAMPLING__NONE,
                    width, height);
  wuffs_base__pixel_buffer target{};
  check(target.set_from_slice(&config.pixcfg, {image.bytes.data(), image.bytes.size()}));
  std::vector<uint8_t> scratch(decoder->workbuf_len().max_incl);
  check(decoder->decode_frame(&target, &source, WUFFS_BASE__PIXEL_BLEND__SRC,
                              {scratch.data(), scratch.size()}, nullptr));
  return image;
}

}  // namespace

Image decode_image(const File& file, std::string_view name) {
  std::string bytes = read_all(file);
  if (bytes.starts_with(kJpegMagic)) {
    auto decoder = wuffs_jpeg__decoder::alloc_as__wuffs_base__image_decoder();
    return upright(decode_pixels(std::move(decoder), bytes, name), jpeg_exif(bytes));
  }
  if (bytes.starts_with(kPngMagic)) {
    // Wuffs would blacken the colour that this chunk declares transparent; Pillow keeps it.
    take_png_chunk(bytes, "tRNS");
    const std::string exif = take_png_chunk(bytes, "eXIf");
    auto decoder = wuffs_png__decoder::alloc_as__wuffs_base__image_decoder();
    return upright(decode_pixels(std::move(decoder), bytes, name), exif);
  }
  if (bytes.starts_with(kBmpMagic)) {
    return decode_pixels(wuffs_bmp__decoder::alloc_as__wuffs_base__image_decoder(), bytes, name);
  }
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError(name, "a Git LFS pointer, not the image itself", "Run `git lfs pull`");
  }
  throw InputError(name, bytes.empty() ? "the file is empty" : "not a JPEG, PNG or BMP image",
                   "Save it in one of the formats JPEG, PNG and BMP, or take it out of the data");
}

}  // namespace quantscope
