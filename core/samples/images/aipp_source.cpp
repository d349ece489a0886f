#include "core/samples/images/aipp_source.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/images/image_source.h"
#include "core/samples/input_type.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline samples {
namespace {

using Pixel = std::array<int, 3>;
constexpr int64_t kAippLevels = 256;
constexpr int kNarrowBlack = 16;

/// One image of a tensor [batch, channels, height, width]. A grey one has its level three times.
struct Frame {
  const uint8_t* planes;
  size_t channels;
  ImageSize size;

  Pixel rgb(size_t x, size_t y) const {
    const uint8_t* first = planes + y * size.width + x;
    const size_t plane = channels == 1 ? 0 : size.width * size.height;
    return {first[0], first[plane], first[2 * plane]};
  }

  /// JPEG's full-range BT.601 in libjpeg's fixed point, with the mean colour of each 2x2 block.
  Pixel yuv420(size_t x, size_t y) const {
    Pixel sum = {};
    for (size_t i = 0; i < 4; ++i) {
      const Pixel near = rgb(std::min(x - x % 2 + i % 2, size.width - 1),
                             std::min(y - y % 2 + i / 2, size.height - 1));
      std::ranges::transform(sum, near, sum.begin(), std::plus());
    }
    const auto chroma = [&](int red, int green, int blue) {
      const int centred = (red * sum[0] + green * sum[1] + blue * sum[2] + (1 << 17)) >> 18;
      return std::min(centred + 128, UINT8_MAX);
    };
    const auto [red, green, blue] = rgb(x, y);
    return {luma(red, green, blue), chroma(-11059, -21709, 32768), chroma(32768, -27439, -5329)};
  }
};

Pixel converted(const Pixel& pixel, const Aipp::ColourConversion& conversion) {
  Pixel result;
  for (size_t row = 0; row < 3; ++row) {
    int sum = 0;
    for (size_t column = 0; column < 3; ++column) {
      sum += conversion.matrix[row][column] * (pixel[column] - conversion.input_bias[column]);
    }
    result[row] = std::clamp((sum >> 8) + conversion.output_bias[row], 0, UINT8_MAX);
  }
  return result;
}

/// A frame's size along one side, and the part of it that the crop keeps.
struct Extent {
  int64_t source = kDynamic;
  int64_t start = 0;
  int64_t kept = kDynamic;
};

/// Settles what the file leaves to the model, and checks the rest against it.
Extent extent_of(const Aipp& aipp, const InputSpec& input, const ImageLayout& layout, bool across) {
  const auto side = [&](ImageSize size) {
    const size_t value = across ? size.width : size.height;
    return value == 0 ? kDynamic : static_cast<int64_t>(value);
  };
  const Aipp::Padding& pad = aipp.padding;
  const auto padding = static_cast<int64_t>(across ? pad.left + pad.right : pad.top + pad.bottom);
  const int64_t wanted = across ? layout.width : layout.height;
  const std::string_view name = across ? "width" : "height";

  Extent extent{.source = side(aipp.source),
                .kept = side(aipp.crop ? aipp.crop->size : aipp.source)};
  if (extent.kept == kDynamic && wanted != kDynamic) {
    extent.kept = std::max<int64_t>(wanted - padding, 1);
  }
  if (wanted != kDynamic && extent.kept + padding != wanted) {
    throw InputError(aipp.path,
                     std::format("it makes a {} of {}, which does not fit {}", name,
                                 extent.kept + padding, describe(input)),
                     "Check src_image_size, crop_size and the padding");
  }
  if (!aipp.crop) return {extent.kept, 0, extent.kept};
  extent.start = static_cast<int64_t>(across ? aipp.crop->left : aipp.crop->top);
  if (extent.kept == kDynamic || extent.start + extent.kept > extent.source) {
    throw InputError(aipp.path, std::format("the crop does not lie within the frame's {}", name),
                     "Check src_image_size, load_start_pos and crop_size");
  }
  return extent;
}

ImageLayout aipp_layout_for(const Aipp& aipp, const InputSpec& input) {
  const std::optional<ImageLayout> layout = image_layout(input);
  if (!layout || !is_numeric(input.type) ||
      (aipp.format == Aipp::Format::yuv400 && layout->channels != 1)) {
    throw InputError(aipp.path, aipp.format_name + " frames do not fit " + describe(input),
                     "Check input_format and related_input_rank");
  }
  return *layout;
}

/// [channel, level]: what each level becomes, in float16 as on the chip; then the padding's value.
std::vector<float> aipp_level_table(const Aipp& aipp, const InputSpec& input, int64_t channels) {
  std::vector<double> values;
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int level = 0; level < kAippLevels; ++level) {
      values.push_back((level - aipp.offset[channel]) * aipp.factor[channel]);
    }
  }
  values.push_back(aipp.padding.value);
  const Tensor halves = convert(Tensor::of({std::ssize(values)}, values), ElementType::float16);
  return to_vector<float>(to_input_type(
      halves, input, aipp.path, "Choose mean_chn, min_chn and var_reci_chn so that all fit"));
}

class AippSource final : public Source {
 public:
  AippSource(const Aipp& aipp, const Files& files, const InputSpec& input, const GivenData& data,
             const Preprocessing& host, Remarks& remarks)
      : aipp_(aipp),
        type_(input.type),
        layout_(aipp_layout_for(aipp, input)),
        across_(extent_of(aipp, input, layout_, true)),
        down_(extent_of(aipp, input, layout_, false)),
        levels_(aipp_level_table(aipp, input, layout_.channels)),
        swaps_(aipp.swap != host.bgr) {
    const int64_t channels = aipp.format == Aipp::Format::yuv400 ? 1 : 3;
    const InputSpec frames{
        .name = input.name,
        .type = ElementType::uint8,
        .shape = Shape{layout_.batch.value_or(1), channels, down_.source, across_.source}};
    frames_ = open_images(files, frames, data, {.framing = host.framing}, remarks);
    remarks.notes.back() = description(input, host);  // in place of the one on the frames
  }

  size_t size() const override { return frames_->size(); }
  std::string name(size_t index) const override { return frames_->name(index); }
  std::vector<std::string> rows(size_t index) const override { return frames_->rows(index); }

  Tensor load(size_t index) const override {
    const Tensor frames = frames_->load(index);
    const Shape& shape = frames.shape();
    const ImageSize size{static_cast<size_t>(shape[3]), static_cast<size_t>(shape[2])};
    const ImageSize kept =
        aipp_.crop ? ImageSize{static_cast<size_t>(across_.kept), static_cast<size_t>(down_.kept)}
                   : size;
    const Aipp::Padding& pad = aipp_.padding;
    const ImageSize padded{pad.left + kept.width + pad.right, pad.top + kept.height + pad.bottom};
    ImageLayout layout = layout_;
    layout.width = static_cast<int64_t>(padded.width);
    layout.height = static_cast<int64_t>(padded.height);

    Tensor result = Tensor::allocate(ElementType::float32,
                                     {shape[0], layout.height, layout.width, layout.channels});
    const std::span<float> values = result.writable<float>();
    std::ranges::fill(values, levels_.back());
    const auto batch = static_cast<size_t>(shape[0]);
    const auto channels = static_cast<size_t>(layout.channels);
    for (size_t row = 0; row < batch; ++row) {
      const Frame frame{&frames.values<uint8_t>()[row * (frames.size() / batch)],
                        static_cast<size_t>(shape[1]), size};
      for (size_t y = 0; y < kept.height; ++y) {
        const size_t line = row * padded.height + pad.top + y;
        float* to = &values[(line * padded.width + pad.left) * channels];
        for (size_t x = 0; x < kept.width; ++x) {
          const Pixel pixel = colour_at(frame, across_.start + x, down_.start + y);
          for (size_t c = 0; c < channels; ++c) *to++ = levels_[c * kAippLevels + pixel[c]];
        }
      }
    }
    if (!layout.channels_last) result = transpose(result, Shape{0, 3, 1, 2});
    return convert(result.reshaped(layout.shape()), type_);
  }

 private:
  bool is_yuv() const { return aipp_.format == Aipp::Format::yuv420sp; }

  Pixel colour_at(const Frame& frame, size_t x, size_t y) const {
    Pixel pixel = is_yuv() ? frame.yuv420(x, y) : frame.rgb(x, y);
    if (swaps_) std::swap(pixel[is_yuv() ? 1 : 0], pixel[2]);
    return aipp_.conversion ? converted(pixel, *aipp_.conversion) : pixel;
  }

  std::string description(const InputSpec& input, const Preprocessing& host) const {
    const auto size_text = [](int64_t width, int64_t height) {
      const auto side = [](int64_t size) { return size == kDynamic ? "?" : std::to_string(size); };
      return side(width) + "x" + side(height);
    };
    std::string frames = aipp_.format_name + " frames";
    if (is_yuv()) frames += host.bgr ? " (NV21, " : " (NV12, ";
    if (is_yuv()) frames += "full range as in JPEG)";
    if (!is_yuv() && host.bgr) frames += " in BGR order";
    if (across_.source != kDynamic || down_.source != kDynamic) {
      frames += ", " +
                describe(host.framing.value_or(Framing()), size_text(across_.source, down_.source));
    }

    std::vector<std::string> steps;
    std::vector<std::string> unconfirmed = {"the order of the steps",
                                            "the defaults of absent keys"};
    if (aipp_.crop) {
      steps.push_back(std::format("crop of {} at {},{}", size_text(across_.kept, down_.kept),
                                  across_.start, down_.start));
    }
    if (aipp_.swap) steps.emplace_back(is_yuv() ? "swap of U and V" : "swap of red and blue");
    if (is_yuv()) unconfirmed.emplace_back("that U and V are repeated rather than interpolated");
    if (aipp_.conversion) {
      steps.emplace_back("colour conversion");
      unconfirmed.emplace_back(is_yuv() ? "the conversion's rounding and clamping"
                                        : "the formula of the conversion from RGB");
    }
    steps.emplace_back("normalization to float16");
    const Aipp::Padding& pad = aipp_.padding;
    if (pad.left + pad.right + pad.top + pad.bottom > 0) {
      steps.push_back("padding with " + number_text(pad.value));
    }
    return std::format(
        "The candidate's input '{}': the images as {}, then an emulation of {}: {}. Unconfirmed "
        "on a device: {}.",
        input.name, frames, file_name(aipp_.path), join(steps), join(unconfirmed));
  }

  Aipp aipp_;
  ElementType type_;
  ImageLayout layout_;
  Extent across_;
  Extent down_;
  std::vector<float> levels_;
  bool swaps_;  ///< the host's order and the file's swap cancel out
  std::unique_ptr<Source> frames_;
};

const InputSpec& input_of(const Aipp& aipp, Inputs inputs) {
  if (!aipp.input_name.empty()) {
    if (const InputSpec* input = find_input(inputs, aipp.input_name)) return *input;
    throw no_such_input(aipp.path, aipp.input_name, inputs);
  }
  if (aipp.input_rank < inputs.size()) return inputs[aipp.input_rank];
  throw InputError(aipp.path,
                   std::format("related_input_rank is {}, but the model has {}", aipp.input_rank,
                               counted(inputs.size(), "input")),
                   "Count the inputs from 0");
}

}  // namespace

AippByInput aipp_by_input(const Files& files, const std::string& path, Inputs inputs,
                          std::span<const InputSpec* const> image_inputs) {
  AippByInput by_input;
  if (path.empty()) return by_input;
  for (const Aipp& aipp : read_aipp_file(files, path)) {
    const InputSpec& input = input_of(aipp, inputs);
    if (std::ranges::count(image_inputs, &input) == 0) {
      throw InputError("--aipp " + path,
                       "input '" + input.name + "' gets no images, and only images go through AIPP",
                       "Give it images with --data");
    }
    if (!by_input.try_emplace(&input, aipp).second) {
      throw InputError(path, "two blocks are for input '" + input.name + "'",
                       "Give each its own related_input_rank");
    }
  }
  return by_input;
}

std::unique_ptr<Source> open_images_through(const Aipp& aipp, const Files& files,
                                            const InputSpec& input, const GivenData& data,
                                            const Preprocessing& host, Remarks& remarks) {
  if (!aipp.idle_keys.empty()) {
    remarks.warnings.push_back(std::format("{} sets keys of steps that are off: {}.",
                                           file_name(aipp.path), first_few(aipp.idle_keys)));
  }
  if (aipp.conversion && aipp.conversion->input_bias[0] == kNarrowBlack) {
    remarks.warnings.push_back(std::format(
        "{} expects the narrow-range YUV of a video decoder, but gets the full range of a JPEG "
        "decoder here. If your frames come from video, the error in contrast is not the file's.",
        file_name(aipp.path)));
  }
  return std::make_unique<AippSource>(aipp, files, input, data, host, remarks);
}

}  // namespace quantscope::inline samples
