#include "core/samples/images/image_depth.h"

#include <algorithm>
#include <bit>
#include <format>

#include "core/samples/images/decode_image.h"

namespace quantscope::inline samples {
namespace {

/// Sensors store up to 12 bits in the low ones. A photo this dark would be black.
constexpr uint16_t kMostSensorLevel = 4095;

uint16_t brightest(const Image16& image) {
  uint16_t most = 0;
  for (size_t at = 0; at < image.values.size(); at += Image::kPixelValues) {
    most = std::max({most, image.values[at], image.values[at + 1], image.values[at + 2]});
  }
  return most;
}

bool is_on_byte_scale(const Preprocessing& how) {
  const auto all_are = [](const std::vector<double>& values, double value) {
    return std::ranges::count(values, value) == std::ssize(values);
  };
  return !(all_are(how.mean, 0) && all_are(how.std, 1)) && std::ranges::max(how.mean) <= 256 &&
         std::ranges::max(how.std) <= 256;
}

/// Those of 0..1, of -1..1 and of ImageNet, which no one measured on a sensor's counts.
bool is_usual_for_bytes(const Preprocessing& how) {
  return std::ranges::any_of(
      how.std, [](double std) { return std == 255 || std == 127.5 || std == 58.395; });
}

}  // namespace

ImageDepth::ImageDepth(const Files& files, const GivenData& data, ElementType type,
                       const Preprocessing& how)
    : is_integer_(is_integer(type)) {
  uint16_t most = 0;
  for (const size_t index : indices_to_probe(data.files.size())) {
    const std::string& path = data.files[index].path;
    const std::optional<Image16> image = decode_if_16_bit(*files.open(path), path);
    has_8_bit_ = !image;
    if (has_8_bit_) return;
    most = std::max(most, brightest(*image));
  }
  if (most > kMostSensorLevel) {
    is_scaled_ = is_on_byte_scale(how) || bits_of(type) == 8;
    return;
  }
  is_scaled_ = false;
  if (most > UINT8_MAX && is_on_byte_scale(how) && is_usual_for_bytes(how)) {
    throw InputError(
        data.origins.front(),
        std::format("its 16-bit images reach {}, but the mean and deviation are for 0..255", most),
        std::format("Give --mean and --std in the images' own levels, such as --std {} for 0..1",
                    std::bit_ceil(most + 1U) - 1));
  }
}

AnyImage ImageDepth::checked(AnyImage image, const std::string& name) const {
  constexpr std::string_view kUnify = "Save all images at one depth";
  const auto* deep = std::get_if<Image16>(&image);
  if (deep == nullptr && !is_scaled_) {
    throw InputError(name, "it has 8 bits, but other images have 16", kUnify);
  }
  if (deep == nullptr || !is_scaled_) return image;
  if (const uint16_t most = brightest(*deep); has_8_bit_ && most > 0 && most <= kMostSensorLevel) {
    throw InputError(
        name, std::format("it has 16 bits with levels up to {}, but other images have 8", most),
        kUnify);
  }
  if (!is_integer_) return image;
  Image narrow(deep->size);
  std::ranges::transform(deep->values, narrow.values.begin(),
                         [](uint16_t level) { return static_cast<uint8_t>(level >> 8); });
  return narrow;
}

std::string ImageDepth::description() const {
  if (has_8_bit_) return {};
  return is_scaled_ ? "16-bit levels scaled to 0..255" : "16-bit levels as stored";
}

}  // namespace quantscope::inline samples
