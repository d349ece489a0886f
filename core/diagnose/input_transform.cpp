#include "core/diagnose/input_transform.h"

#include <array>
#include <cmath>
#include <format>
#include <functional>

#include "core/base/strings.h"
#include "core/diagnose/cause_context.h"
#include "core/samples/images/normalization.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::diagnose {
namespace {

bool is_normalized_again(const ImageNormalization& once, Range range) {
  const Range first = once.range();
  return std::ranges::any_of(usual_normalizations(), [&](const ImageNormalization& again) {
    const Range second = again.range();
    const double gain = width_of(second) / 255;
    const Range twice{second.min + gain * first.min, second.min + gain * first.max};
    return gain < 0.5 && is_like(range, twice);
  });
}

/// actual ≈ gain · expected + offset, in each colour.
struct Fit {
  std::vector<double> gains;
  std::vector<double> offsets;
  double unexplained = 1;  ///< the share of the variance, in the worst colour

  Fit(const Tensor& expected, const Tensor& actual) {
    const auto layout = ChannelLayout::around(expected.shape(), rgb_axis(expected.shape()));
    std::vector<std::array<double, 5>> sums(layout.channels);
    layout.for_each_run([&](size_t channel, size_t offset) {
      auto& [x, y, xx, xy, yy] = sums[channel];
      for (size_t i = offset; i < offset + layout.inner; ++i) {
        const double a = expected.values<float>()[i];
        const double b = actual.values<float>()[i];
        x += a, y += b, xx += a * a, xy += a * b, yy += b * b;
      }
    });
    const auto count = static_cast<double>(layout.outer * layout.inner);
    unexplained = 0;
    for (const auto& [x, y, xx, xy, yy] : sums) {
      const double covariance = xy - x * y / count;
      gains.push_back(covariance / (xx - x * x / count));
      offsets.push_back((y - gains.back() * x) / count);
      const double left = 1 - gains.back() * covariance / (yy - y * y / count);
      unexplained = std::max(unexplained, std::isfinite(left) ? left : 1);
    }
  }
};

std::string listed(const std::vector<double>& values, double tolerance) {
  const auto [least, most] = std::ranges::minmax(values);
  if (most - least <= tolerance) return std::format("{:.3g}", values[0]);
  std::vector<std::string> texts;
  for (const double value : values) texts.push_back(std::format("{:.3g}", value));
  return "(" + join(texts) + ")";
}

/// Nothing if it changes next to nothing.
std::optional<std::string> describe_levels(const Fit& fit, Range expected, Range actual) {
  constexpr double kSame = 0.03;
  const double least_offset = kSame * width_of(actual);
  const auto is_gain = [&](double wanted) {
    return std::ranges::all_of(fit.gains,
                               [&](double gain) { return std::abs(gain / wanted - 1) < kSame; });
  };
  const bool is_shifted = std::ranges::any_of(
      fit.offsets, [&](double offset) { return std::abs(offset) > least_offset; });
  if (is_gain(1) && !is_shifted) return std::nullopt;

  std::vector<std::string> steps;
  if (!is_gain(1))
    steps.push_back(is_gain(1.0 / 255)
                        ? "divided by 255"
                        : "multiplied by " + listed(fit.gains, kSame * std::abs(fit.gains[0])));
  if (is_shifted) steps.push_back("shifted by " + listed(fit.offsets, least_offset));
  std::string text = "it is " + join(steps, " and ");
  const bool shrinks_much = std::ranges::max(fit.gains) < 0.03;
  if (shrinks_much && targets::magnitude_of(expected) < 4) return text + " (normalized twice)";
  if (const auto named = transform_between(expected, actual)) text += " (" + *named + ")";
  return text;
}

Tensor mapped(const Tensor& tensor, const std::function<float(float)>& map) {
  std::vector<float> values = to_vector<float>(tensor);
  std::ranges::transform(values, values.begin(), map);
  return Tensor::of(tensor.shape(), values);
}

Range extremes_of(const Tensor& tensor) {
  const auto [least, most] = std::ranges::minmax(tensor.values<float>());
  return {least, most};
}

}  // namespace

std::optional<size_t> rgb_axis(const Shape& shape) {
  if (shape.size() != 4) return std::nullopt;
  if (shape[1] == 3) return 1;
  return shape[3] == 3 ? std::optional<size_t>(3) : std::nullopt;
}

Tensor with_colours_swapped(const Tensor& image) {
  const auto layout = ChannelLayout::around(image.shape(), rgb_axis(image.shape()));
  std::vector<float> values(image.size());
  layout.for_each_run([&](size_t channel, size_t offset) {
    std::ranges::copy(image.values<float>().subspan(offset, layout.inner),
                      values.data() + offset + 2 * layout.inner - 2 * channel * layout.inner);
  });
  return Tensor::of(image.shape(), values);
}

Tensor in_other_layout(const Tensor& image) {
  const Shape order = rgb_axis(image.shape()) == 1U ? Shape{0, 2, 3, 1} : Shape{0, 3, 1, 2};
  return transpose(image, order).reshaped(image.shape());
}

Tensor from_other_layout(const Tensor& image) {
  const Shape& s = image.shape();
  return rgb_axis(s) == 1U ? transpose(image.reshaped({s[0], s[2], s[3], s[1]}), Shape{0, 3, 1, 2})
                           : transpose(image.reshaped({s[0], s[3], s[1], s[2]}), Shape{0, 2, 3, 1});
}

std::optional<std::string> transform_between(Range calibrated, Range data) {
  const ImageNormalization* now = normalization_like(data);
  // A symmetric encoding shows only the size of the values.
  const bool is_symmetric = std::abs(calibrated.min + calibrated.max) < 0.02 * width_of(calibrated);
  if (is_symmetric &&
      std::abs(targets::magnitude_of(data) / targets::magnitude_of(calibrated) - 1) < 0.25)
    return std::nullopt;
  const ImageNormalization* before = normalization_like(calibrated);
  if (!before && is_symmetric) before = normalization_like({0, calibrated.max});
  if (before && now) {
    return before == now
               ? std::nullopt
               : std::optional(std::format("{} against {}", now->description, before->description));
  }
  if (before && is_normalized_again(*before, data)) return "it is normalized twice";
  if (now && is_normalized_again(*now, calibrated))
    return "the calibration data was normalized twice";
  const double factor = std::max(targets::magnitude_of(data), targets::magnitude_of(calibrated)) /
                        std::min(targets::magnitude_of(data), targets::magnitude_of(calibrated));
  if (std::abs(factor / 255 - 1) < 0.12)
    return "they are a factor of 255 apart, as 0..1 and 0..255 are";
  return std::nullopt;
}

std::optional<std::string> transform_between(const Tensor& expected, const Tensor& actual) {
  constexpr double kExplained = 0.01;
  constexpr double kSamePicture = 0.8;
  if (expected.shape() != actual.shape() || expected.size() == 0) return std::nullopt;
  const Tensor from = convert(expected, ElementType::float32);
  const Tensor to = convert(actual, ElementType::float32);
  const Range range = extremes_of(from);
  const auto span =
      static_cast<float>(normalization_like(range) ? width_of(normalization_like(range)->range())
                                                   : width_of(range)) *
      256 / 255;
  const float turn = range.min < 0 ? 0 : span / 2;

  std::vector<std::pair<std::string, Tensor>> slips = {
      {"", from},
      {"its bytes are read with the other sign (int8 against uint8)",
       mapped(from, [&](float x) { return x >= turn ? x - span : x; })},
      {"it is cast to integers without a scale",
       mapped(from, [](float x) { return std::trunc(x); })}};
  if (rgb_axis(from.shape())) {
    const std::string swapped = "its red and blue are swapped (BGR against RGB)";
    const std::string laid_out = "it is in the other layout (NHWC against NCHW)";
    slips.insert(slips.end(),
                 {{swapped, with_colours_swapped(from)},
                  {laid_out, in_other_layout(from)},
                  {swapped + ", and " + laid_out, in_other_layout(with_colours_swapped(from))}});
  }
  std::vector<Fit> fits;
  for (const auto& [clause, tensor] : slips) fits.emplace_back(tensor, to);
  // Among fits that differ only by rounding, the simplest is chosen.
  const double least = std::ranges::min(fits, {}, &Fit::unexplained).unexplained;
  const auto best = std::ranges::find_if(
      fits, [&](const Fit& fit) { return fit.unexplained <= 1.5 * least + 1e-9; });
  if (best->unexplained > kExplained) {
    if (const Range got = extremes_of(to);
        width_of(got) == 0 || width_of(got) * 100 < width_of(range)) {
      return std::format("it has shrunk to {} (normalized twice, or cast to integers)",
                         range_text(got));
    }
    if (fits[0].unexplained > kSamePicture || from.rank() != 4) return std::nullopt;
    return "it is the same picture, resized or cropped otherwise";
  }
  const std::string& clause = slips[static_cast<size_t>(best - fits.begin())].first;
  const bool is_wrapped = best == fits.begin() + 1;
  const auto levels = is_wrapped ? std::nullopt : describe_levels(*best, range, extremes_of(to));
  if (clause.empty())
    return levels.value_or("it is the same picture, resized or rounded otherwise");
  return levels ? clause + ", and " + *levels : clause;
}

}  // namespace quantscope::diagnose
