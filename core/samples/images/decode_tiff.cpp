#include "core/samples/images/decode_tiff.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <format>
#include <memory>
#include <string>

#include "core/samples/images/image_format.h"
#include "core/samples/images/orientation.h"

namespace quantscope::inline samples {
namespace {

/// A TIFF file in memory, open in libtiff.
class TiffFile {
 public:
  TiffFile(std::string_view bytes, std::string_view name) : bytes_(bytes), name_(name) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_message, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostBlockBytes);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "rm", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t file) -> toff_t { return of(file).bytes_.size(); }, nullptr, nullptr,
        options.get()));
    check(tiff_ != nullptr);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  static constexpr tmsize_t kMostBlockBytes = 1 << 30;

  TIFF* get() const { return tiff_.get(); }

  template <typename T>
  T field(uint32_t tag, T absent = 0) const {
    TIFFGetFieldDefaulted(get(), tag, &absent);
    return absent;
  }

  ImageSize size() const {
    return {field<uint32_t>(TIFFTAG_IMAGEWIDTH), field<uint32_t>(TIFFTAG_IMAGELENGTH)};
  }

  void check(bool succeeded) const {
    if (!succeeded) throw undecodable_image(name_, error_.empty() ? "it is damaged" : error_);
  }

 private:
  static TiffFile& of(thandle_t file) { return *static_cast<TiffFile*>(file); }

  static tmsize_t read(thandle_t file, void* into, tmsize_t count) {
    TiffFile& self = of(file);
    if (self.position_ >= self.bytes_.size()) return 0;
    const size_t copied = self.bytes_.copy(static_cast<char*>(into), count, self.position_);
    self.position_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t file, toff_t offset, int whence) {
    TiffFile& self = of(file);
    if (whence != SEEK_CUR) self.position_ = whence == SEEK_END ? self.bytes_.size() : 0;
    return self.position_ += offset;
  }

  /// Returns 1, which keeps libtiff from printing it.
  static int keep_message(TIFF* /*tiff*/, void* into, const char* /*module*/, const char* format,
                          va_list arguments) {
    auto* message = static_cast<std::string*>(into);
    if (message == nullptr || !message->empty()) return 1;
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    *message = text.data();
    return 1;
  }

  std::string_view bytes_;
  std::string_view name_;
  toff_t position_ = 0;
  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

/// Grey or RGB samples exactly as they are stored, in strips or tiles, interleaved or in planes.
template <typename Level>
class SampleReader {
 public:
  SampleReader(const TiffFile& file, size_t colours)
      : file_(file),
        image_(file.size()),
        colours_(colours),
        is_tiled_(TIFFIsTiled(file.get()) != 0),
        has_planes_(file.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
        stride_(has_planes_ ? 1 : file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
        block_size_(block_size()) {
    const uint64_t pixels = uint64_t{block_size_.width} * block_size_.height;
    file.check(pixels > 0 && pixels <= TiffFile::kMostBlockBytes / sizeof(Level) / stride_);
    block_.resize(pixels * stride_);
  }

  ImageOf<Level> read() && {
    for (size_t plane = 0; plane < (has_planes_ ? colours_ : 1); ++plane) {
      for (size_t top = 0; top < image_.size.height; top += block_size_.height) {
        for (size_t left = 0; left < image_.size.width; left += block_size_.width) {
          read_block(left, top, plane);
        }
      }
    }
    return std::move(image_);
  }

 private:
  ImageSize block_size() const {
    if (is_tiled_) {
      return {file_.field<uint32_t>(TIFFTAG_TILEWIDTH), file_.field<uint32_t>(TIFFTAG_TILELENGTH)};
    }
    return {image_.size.width,
            std::min<size_t>(file_.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), image_.size.height)};
  }

  void read_block(size_t left, size_t top, size_t plane) {
    TIFF* tiff = file_.get();
    const auto bytes = static_cast<tmsize_t>(block_.size() * sizeof(Level));
    file_.check((is_tiled_ ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane),
                                                 block_.data(), bytes)
                           : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                                  block_.data(), bytes)) > 0);
    const size_t width = std::min(block_size_.width, image_.size.width - left);
    const size_t height = std::min(block_size_.height, image_.size.height - top);
    for (size_t colour = 0; colour < 3; ++colour) {
      const size_t sample = colour % colours_;
      if (has_planes_ && sample != plane) continue;
      for (size_t y = 0; y < height; ++y) {
        const Level* from = &block_[y * block_size_.width * stride_ + (has_planes_ ? 0 : sample)];
        Level* to = image_.pixel(left, top + y) + Image::kRed - colour;
        for (size_t x = 0; x < width; ++x) to[x * Image::kPixelValues] = from[x * stride_];
      }
    }
  }

  const TiffFile& file_;
  ImageOf<Level> image_;
  size_t colours_;
  bool is_tiled_;
  bool has_planes_;
  size_t stride_;
  ImageSize block_size_;
  std::vector<Level> block_;
};

/// Palettes, CMYK, single bits and the like, which libtiff turns into 8-bit colours.
Image read_converted(const TiffFile& file, uint16_t orientation) {
  Image image(file.size());
  std::vector<uint32_t> pixels(image.size.width * image.size.height);
  // Asking for the file's own orientation gives the rows as they are stored.
  file.check(TIFFReadRGBAImageOriented(file.get(), image.size.width, image.size.height,
                                       pixels.data(), orientation, /*stop=*/1) != 0);
  uint8_t* to = image.values.data();
  for (const uint32_t pixel : pixels) {
    to[Image::kRed] = TIFFGetR(pixel);
    to[Image::kGreen] = TIFFGetG(pixel);
    to[Image::kBlue] = TIFFGetB(pixel);
    to += Image::kPixelValues;
  }
  return image;
}

AnyImage read_page(const TiffFile& file, std::string_view name) {
  const auto bits = file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto samples = file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const auto format = file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const auto model = file.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const auto orientation = file.field<uint16_t>(TIFFTAG_ORIENTATION);
  const size_t colours = model == PHOTOMETRIC_RGB ? 3 : 1;
  const bool is_plain = model == PHOTOMETRIC_RGB || model == PHOTOMETRIC_MINISBLACK;

  const auto refuse = [&](const std::string& what) {
    return InputError(name, "TIFF images " + what + " are not read",
                      "Save it as PNG, or its values as an npy array");
  };
  if (format == SAMPLEFORMAT_IEEEFP) throw refuse("of floats");
  if (format == SAMPLEFORMAT_INT) throw refuse("of signed integers");
  if (bits > 8 && (bits != 16 || !is_plain)) throw refuse(std::format("of this {}-bit kind", bits));
  // One further sample is transparency. More are the bands of a multispectral image.
  if (is_plain && (samples < colours || samples > colours + 1)) {
    throw refuse(std::format("of {} bands", samples));
  }
  if (const auto method = file.field<uint16_t>(TIFFTAG_COMPRESSION);
      !TIFFIsCODECConfigured(method)) {
    const TIFFCodec* codec = TIFFFindCODEC(method);
    throw refuse(std::format("with {} compression", codec != nullptr ? codec->name : "this"));
  }
  if (bits == 16) return upright(SampleReader<uint16_t>(file, colours).read(), orientation);
  return upright(bits == 8 && is_plain ? SampleReader<uint8_t>(file, colours).read()
                                       : read_converted(file, orientation),
                 orientation);
}

}  // namespace

AnyImage decode_tiff(std::string_view bytes, std::string_view name) {
  const TiffFile file(bytes, name);
  const ImageSize size = file.size();
  require_decodable_size(size, name);
  AnyImage image = read_page(file, name);
  // A smaller second page is a thumbnail.
  if (TIFFReadDirectory(file.get()) != 0 && file.size().width >= size.width) {
    throw InputError(name, "the TIFF file has several pages", "Save each as a file of its own");
  }
  return image;
}

}  // namespace quantscope::inline samples
