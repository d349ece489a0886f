#include "core/samples/images/image_source.h"

#include <algorithm>

#include "core/base/strings.h"
#include "core/samples/images/decode_image.h"
#include "core/samples/images/image_depth.h"
#include "core/samples/images/image_format.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/input_type.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
namespace {

constexpr int64_t kLevels = 256;

ImageLayout layout_for(const InputSpec& input, const GivenData& data,
                       const std::optional<Framing>& framing) {
  std::optional<ImageLayout> layout = image_layout(input);
  if (!layout || !is_numeric(input.type)) {
    throw InputError(data.origins.front(), "images do not fit " + describe(input),
                     "Give it arrays: images need an NCHW or NHWC input of 1 or 3 channels");
  }
  const int open_sides = (layout->height == kDynamic ? 1 : 0) + (layout->width == kDynamic ? 1 : 0);
  if (!framing || open_sides == 0) return *layout;
  if (open_sides == 1 && framing->mode == Framing::Mode::stretch) return *layout;
  if (open_sides == 2 && framing->mode == Framing::Mode::crop) {
    layout->height = layout->width = 224;  // ImageNet's, which the mode is defined by
    return *layout;
  }
  throw InputError("--preprocess", describe(input) + " has no fixed size to resize to",
                   "Give one with --input-shape, or leave --preprocess out");
}

/// [channel, level]: what each level of a pixel becomes, checked to fit the input's type.
std::vector<float> level_table(const InputSpec& input, int64_t channels, const Preprocessing& how) {
  std::vector<double> values;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double mean = how.mean[channel % how.mean.size()];
    const double std = how.std[channel % how.std.size()];
    for (int level = 0; level < kLevels; ++level) values.push_back((level - mean) / std);
  }
  return to_vector<float>(
      to_input_type(Tensor::of({channels, kLevels}, values), input, "--mean and --std",
                    "Choose them so that all pixels fit: none for uint8, and --mean 128 for int8"));
}

template <typename Level>
void make_grey(ImageOf<Level>& image) {
  for (size_t at = 0; at < image.values.size(); at += Image::kPixelValues) {
    Level* pixel = &image.values[at];
    std::fill_n(pixel, Image::kPixelValues,
                luma(pixel[Image::kRed], pixel[Image::kGreen], pixel[Image::kBlue]));
  }
}

ImageSize size_of(const AnyImage& image) {
  return std::visit([](const auto& each) { return each.size; }, image);
}

class ImageSource final : public Source {
 public:
  ImageSource(const Files& files, const InputSpec& input, const GivenData& data,
              const Preprocessing& how)
      : files_(files),
        images_(data.files),
        input_(input),
        layout_(layout_for(input, data, how.framing)),
        framing_(how.framing.value_or(Framing())),
        how_(how),
        depth_(files, data, input.type, how) {
    if (depth_.divisor() > 1) levels_ = level_table(input, layout_.channels, how);
  }

  size_t size() const override { return std::max<size_t>(images_.size() / batch(), 1); }

  Tensor load(size_t index) const override {
    std::vector<AnyImage> prepared;
    for (size_t row = 0; row < batch(); ++row) {
      prepared.push_back(prepare(file(index, row)));
      if (size_of(prepared.back()) != size_of(prepared.front())) {
        throw InputError(file(index, row).path,
                         "its size differs from that of " + file(index, 0).name + " in its batch",
                         "Give the images one size with --input-shape");
      }
    }
    const Tensor values = to_tensor(prepared);
    // What 8-bit levels become was checked beforehand.
    if (depth_.divisor() > 1) return convert(values, input_.type);
    return to_input_type(values, input_, file(index, 0).path,
                         "Choose --mean and --std so that its 16-bit levels fit");
  }

  std::string name(size_t index) const override {
    return file(index, 0).name +
           (batch() > 1 ? " and " + std::to_string(batch() - 1) + " more" : "");
  }

  std::vector<std::string> rows(size_t index) const override {
    std::vector<std::string> paths(batch());
    for (size_t row = 0; row < batch(); ++row) paths[row] = file(index, row).path;
    return paths;
  }

  size_t batch() const { return layout_.batch.value_or(1); }

  /// "stretched to 224x224 (OpenCV bilinear), RGB, NCHW"
  std::string description() const {
    const std::string width = std::to_string(layout_.width);
    const std::string height = std::to_string(layout_.height);
    std::string text = describe(framing_, width + "x" + height);
    if (layout_.width == kDynamic) text = describe(framing_, height + " high, in proportion");
    if (layout_.height == kDynamic) text = describe(framing_, width + " wide, in proportion");
    if (layout_.width == kDynamic && layout_.height == kDynamic) {
      text = "each at its own size (--input-shape sets one)";
    }
    text += layout_.channels == 1 ? ", grey, " : (how_.bgr ? ", BGR, " : ", RGB, ");
    return text + (layout_.batch ? "N" : "") + (layout_.channels_last ? "HWC" : "CHW");
  }

  const ImageDepth& depth() const { return depth_; }

 private:
  /// With fewer images than one batch takes, they repeat.
  const DataFile& file(size_t index, size_t row) const {
    return images_[(index * batch() + row) % images_.size()];
  }

  /// A side that the input leaves open keeps the image's proportions.
  ImageSize size_for(ImageSize own) const {
    if (layout_.width == kDynamic && layout_.height == kDynamic) return own;
    const auto side = [](int64_t wanted, int64_t other, uint64_t own_side, uint64_t own_other) {
      if (wanted != kDynamic) return static_cast<size_t>(wanted);
      return std::max<size_t>((other * own_side + own_other / 2) / own_other, 1);
    };
    return {side(layout_.width, layout_.height, own.width, own.height),
            side(layout_.height, layout_.width, own.height, own.width)};
  }

  AnyImage prepare(const DataFile& file) const {
    AnyImage decoded = depth_.checked(decode_image(*files_.open(file.path), file.path), file.path);
    const ImageSize size = size_for(size_of(decoded));
    if (uint64_t{size.width} * size.height > kMostPixels) {
      throw InputError(file.path, "it would be resized to " + describe(size),
                       "Give a smaller size with --input-shape");
    }
    Framing framing = framing_;
    if (std::holds_alternative<Image16>(decoded)) framing.pad *= depth_.divisor();
    const auto framed = [&](auto& image) -> AnyImage {
      if (layout_.channels == 1) make_grey(image);
      return frame(image, size, framing);
    };
    return std::visit(framed, decoded);
  }

  /// Writes one channel of an image, with `stride` between its pixels.
  template <typename Level>
  void normalize(const ImageOf<Level>& image, size_t channel, float* to, size_t stride) const {
    const Level* from = &image.values[how_.bgr ? Image::kBlue + channel : Image::kRed - channel];
    const size_t pixels = image.size.width * image.size.height;
    if constexpr (sizeof(Level) == 1) {
      const float* levels = &levels_[channel * kLevels];
      for (size_t i = 0; i < pixels; ++i) to[i * stride] = levels[from[i * Image::kPixelValues]];
    } else {
      const double divisor = depth_.divisor();
      const double mean = how_.mean[channel % how_.mean.size()];
      const double std = how_.std[channel % how_.std.size()];
      for (size_t i = 0; i < pixels; ++i) {
        to[i * stride] = static_cast<float>((from[i * Image::kPixelValues] / divisor - mean) / std);
      }
    }
  }

  /// In float32.
  Tensor to_tensor(const std::vector<AnyImage>& images) const {
    ImageLayout layout = layout_;
    layout.width = static_cast<int64_t>(size_of(images.front()).width);
    layout.height = static_cast<int64_t>(size_of(images.front()).height);
    Tensor tensor = Tensor::allocate(ElementType::float32, layout.shape());

    const size_t channels = layout.channels;
    const size_t pixels = layout.width * layout.height;
    const size_t channel_stride = layout.channels_last ? 1 : pixels;
    const size_t pixel_stride = layout.channels_last ? channels : 1;
    float* row = tensor.writable<float>().data();
    for (const AnyImage& image : images) {
      for (size_t channel = 0; channel < channels; ++channel) {
        float* to = row + channel * channel_stride;
        std::visit([&](const auto& each) { normalize(each, channel, to, pixel_stride); }, image);
      }
      row += channels * pixels;
    }
    return tensor;
  }

  const Files& files_;
  std::vector<DataFile> images_;
  InputSpec input_;
  ImageLayout layout_;
  Framing framing_;
  Preprocessing how_;
  ImageDepth depth_;
  std::vector<float> levels_;  ///< empty where 16-bit levels count as stored
};

std::string describe_levels(const Preprocessing& how, const std::string& depth) {
  const auto listed = [](const std::vector<double>& values) {
    std::vector<std::string> texts(values.size());
    std::ranges::transform(values, texts.begin(), number_text);
    return join(texts, ",");
  };
  const Preprocessing plain;
  if (how.mean == plain.mean && how.std == plain.std) {
    return depth.empty() ? "values 0..255 (no --mean or --std)" : depth;
  }
  return (depth.empty() ? "" : depth + ", ") + "mean " + listed(how.mean) + ", std " +
         listed(how.std);
}

}  // namespace

std::unique_ptr<Source> open_images(const Files& files, const InputSpec& input,
                                    const GivenData& data, const Preprocessing& preprocessing,
                                    Remarks& remarks) {
  for (const DataFile& file : data.files) {
    require_readable_format(image_format_named(file.path), file.path);
  }
  auto source = std::make_unique<ImageSource>(files, input, data, preprocessing);
  const size_t count = data.files.size();
  const std::string subject = "Input '" + input.name + "'";
  remarks.notes.push_back(subject + ": " + data.counted_in_use(count, source->batch(), "image") +
                          " from " + first_few(data.origins) + ", " + source->description() + ", " +
                          describe_levels(preprocessing, source->depth().description()) + ".");

  const std::string batches = subject + " takes batches of " + std::to_string(source->batch());
  if (count < source->batch()) {
    remarks.warnings.push_back(batches + ": the images are repeated to fill one.");
  } else if (const size_t spare = count % source->batch(); spare > 0) {
    remarks.warnings.push_back(batches + ", which leaves out " + counted(spare, "image") + ".");
  }
  if (std::ranges::max(preprocessing.std) < 1) {
    remarks.warnings.push_back(subject + " has a --std below 1, but --mean and --std are on the " +
                               "0..255 scale: multiply values meant for 0..1 by 255.");
  }
  return source;
}

}  // namespace quantscope::inline samples
