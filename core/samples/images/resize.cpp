#include "core/samples/images/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

// Every filter is separable: one pass changes the width, another the height.

namespace quantscope::inline samples {
namespace {

constexpr size_t kValues = Image::kPixelValues;

/// One axis of a resize: of the `scaled` positions, `count` are wanted from `first` on.
struct Axis {
  size_t original;
  size_t scaled;
  size_t first;
  size_t count;

  double step() const { return static_cast<double>(original) / static_cast<double>(scaled); }
  /// Where the centre of the wanted position `i` lies, from the original's edge.
  double centre(size_t i) const { return (static_cast<double>(first + i) + 0.5) * step(); }
  double shrinkage() const { return static_cast<double>(original) - static_cast<double>(scaled); }
};

/// A new pixel is the weighted sum of the original's pixels from `first` on.
template <typename Weight>
struct TapsOf {
  size_t first = 0;
  std::vector<Weight> weights;
};
using ExactTaps = TapsOf<double>;

bool shrinks_both(const Axis& across, const Axis& down) {
  return across.step() >= 1 && down.step() >= 1;
}

namespace opencv {

/// The two pixels around a position, and their weights with 11 fraction bits.
struct Neighbours {
  size_t before;
  size_t after;
  int16_t before_weight;
  int16_t after_weight;
  float fraction;  ///< the second weight before it is rounded
};

Neighbours between(const Axis& axis, float before, float fraction) {
  const auto inside = [&](float at) {
    return std::min(static_cast<size_t>(std::max(at, 0.0F)), axis.original - 1);
  };
  const auto fixed = [](float weight) { return static_cast<int16_t>(std::lrint(weight * 2048)); };
  return {inside(before), inside(before + 1), fixed(1 - fraction), fixed(fraction), fraction};
}

Neighbours by_distance(const Axis& axis, size_t i) {
  const auto position = static_cast<float>(axis.centre(i) - 0.5);
  return between(axis, std::floor(position), position - std::floor(position));
}

/// What INTER_AREA does unless both sides shrink.
Neighbours by_overlap(const Axis& axis, size_t i) {
  const auto index = static_cast<double>(axis.first + i);
  const double growth = static_cast<double>(axis.scaled) / static_cast<double>(axis.original);
  const double before = std::floor(index * (1 / growth));
  const auto beyond = static_cast<float>(index + 1 - (before + 1) * growth);
  return between(axis, static_cast<float>(before), beyond <= 0 ? 0 : beyond - std::floor(beyond));
}

/// A row at its new width, with 7 fraction bits.
struct Row {
  size_t index = SIZE_MAX;
  std::vector<int16_t> values;

  void compute(const Image& image, size_t y, std::span<const Neighbours> columns) {
    if (std::exchange(index, y) == y) return;
    values.resize(columns.size() * kValues);
    const uint8_t* pixels = image.pixel(0, y);
    int16_t* value = values.data();
    for (const auto [before, after, before_weight, after_weight, fraction] : columns) {
      for (size_t byte = 0; byte < kValues; ++byte) {
        *value++ = static_cast<int16_t>((before_weight * pixels[before * kValues + byte] +
                                         after_weight * pixels[after * kValues + byte]) >>
                                        4);
      }
    }
  }
};

Image resize(const Image& image, const Axis& across, const Axis& down,
             Neighbours (*neighbours_of)(const Axis&, size_t)) {
  std::vector<Neighbours> columns(across.count);
  for (size_t x = 0; x < across.count; ++x) columns[x] = neighbours_of(across, x);

  Image result({across.count, down.count});
  Row upper;
  Row lower;
  for (size_t y = 0; y < down.count; ++y) {
    const Neighbours rows = neighbours_of(down, y);
    if (lower.index == rows.before && upper.index != rows.before) std::swap(upper, lower);
    upper.compute(image, rows.before, columns);
    lower.compute(image, rows.after, columns);
    // Of the 18 fraction bits, each product loses 16 before the sum is rounded.
    std::ranges::transform(upper.values, lower.values, result.pixel(0, y), [&](int a, int b) {
      return static_cast<uint8_t>(
          ((rows.before_weight * a >> 16) + (rows.after_weight * b >> 16) + 2) >> 2);
    });
  }
  return result;
}

/// The pixels that a new one covers, each with its share of it.
std::vector<std::pair<size_t, float>> covered_by(const Axis& axis, size_t i) {
  const double from = static_cast<double>(axis.first + i) * axis.step();
  const double to = std::min(from + axis.step(), static_cast<double>(axis.original));
  std::vector<std::pair<size_t, float>> pixels;
  for (auto at = static_cast<size_t>(from); static_cast<double>(at) < to; ++at) {
    const double overlap =
        std::min(static_cast<double>(at + 1), to) - std::max(static_cast<double>(at), from);
    if (overlap > 1e-3) pixels.emplace_back(at, static_cast<float>(overlap / (to - from)));
  }
  return pixels;
}

Image average(const Image& image, const Axis& across, const Axis& down) {
  std::vector<std::vector<std::pair<size_t, float>>> columns(across.count);
  for (size_t x = 0; x < across.count; ++x) columns[x] = covered_by(across, x);
  // Its special case for halving rounds ties up, and all others to even.
  const float nudge = across.step() == 2 && down.step() == 2 ? 0.125F : 0;

  Image result({across.count, down.count});
  for (size_t y = 0; y < down.count; ++y) {
    std::vector<float> sums(across.count * kValues);
    for (const auto& [row, row_share] : covered_by(down, y)) {
      for (size_t at = 0; at < sums.size(); ++at) {
        float sum = 0;
        for (const auto& [x, share] : columns[at / kValues]) {
          sum += share * static_cast<float>(image.pixel(x, row)[at % kValues]);
        }
        sums[at] += row_share * sum;
      }
    }
    std::ranges::transform(sums, result.pixel(0, y), [&](float sum) {
      return static_cast<uint8_t>(std::min(std::lrint(sum + nudge), 255L));
    });
  }
  return result;
}

}  // namespace opencv

namespace pillow {

constexpr int kFractionBits = 22;

double triangle(double distance) { return std::max(1 - distance, 0.0); }

/// Keys' cubic, with a = -1/2.
double cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0.0;
}

struct Kernel {
  double (*weight)(double distance);
  double radius;
};

constexpr Kernel kBilinear = {triangle, 1};
constexpr Kernel kBicubic = {cubic, 2};

ExactTaps exact_taps_of(const Axis& axis, size_t i, const Kernel& kernel) {
  const double widening = std::max(axis.step(), 1.0);
  const double centre = axis.centre(i);
  const auto nearest_edge = [&](double position) {
    return static_cast<size_t>(std::clamp(position + 0.5, 0.0, static_cast<double>(axis.original)));
  };
  ExactTaps taps{.first = nearest_edge(centre - kernel.radius * widening)};
  std::vector<double>& weights = taps.weights;
  weights.resize(nearest_edge(centre + kernel.radius * widening) - taps.first);
  for (size_t tap = 0; tap < weights.size(); ++tap) {
    const double offset = static_cast<double>(taps.first + tap) - centre + 0.5;
    weights[tap] = kernel.weight(std::abs(offset) / widening);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return taps;
}

using Taps = TapsOf<int32_t>;

/// In fixed point.
Taps taps_of(const Axis& axis, size_t i, const Kernel& kernel) {
  const ExactTaps exact = exact_taps_of(axis, i, kernel);
  Taps taps{.first = exact.first};
  for (const double weight : exact.weights) {
    taps.weights.push_back(static_cast<int32_t>(std::lround(weight * (1 << kFractionBits))));
  }
  return taps;
}

uint8_t to_byte(int32_t sum) {
  return std::clamp((sum + (1 << (kFractionBits - 1))) >> kFractionBits, 0, 255);
}

Image change_width(const Image& image, const Axis& across, const Kernel& kernel) {
  std::vector<Taps> columns(across.count);
  for (size_t x = 0; x < across.count; ++x) columns[x] = taps_of(across, x, kernel);

  Image result({across.count, image.size.height});
  uint8_t* next = result.values.data();
  for (size_t y = 0; y < image.size.height; ++y) {
    const uint8_t* row = image.pixel(0, y);
    for (const Taps& taps : columns) {
      std::array<int32_t, kValues> sums{};
      const uint8_t* byte = row + taps.first * kValues;
      for (const int32_t weight : taps.weights) {
        for (int32_t& sum : sums) sum += weight * *byte++;
      }
      next = std::ranges::transform(sums, next, to_byte).out;
    }
  }
  return result;
}

Image change_height(const Image& image, const Axis& down, const Kernel& kernel) {
  Image result({image.size.width, down.count});
  std::vector<int32_t> sums(image.size.width * kValues);
  for (size_t y = 0; y < down.count; ++y) {
    const Taps taps = taps_of(down, y, kernel);
    std::ranges::fill(sums, 0);
    const uint8_t* byte = image.pixel(0, taps.first);
    for (const int32_t weight : taps.weights) {
      for (int32_t& sum : sums) sum += weight * *byte++;
    }
    std::ranges::transform(sums, result.pixel(0, y), to_byte);
  }
  return result;
}

/// Each pass rounds, so their order shows in the result. This is Pillow 13's choice.
bool starts_with_height(const Axis& across, const Axis& down) {
  return down.shrinkage() > std::max(2 * across.shrinkage(), 0.0);
}

Image resize(const Image& image, const Axis& across, const Axis& down, const Kernel& kernel) {
  if (starts_with_height(across, down)) {
    return change_width(change_height(image, down, kernel), across, kernel);
  }
  return change_height(change_width(image, across, kernel), down, kernel);
}

}  // namespace pillow

/// The filters' geometry without their fixed point, for 16-bit images.
namespace exact {

std::vector<ExactTaps> taps_along(const Axis& axis, Filter filter, bool averages) {
  std::vector<ExactTaps> all(axis.count);
  for (size_t i = 0; i < axis.count; ++i) {
    ExactTaps& taps = all[i];
    if (filter == Filter::pillow || filter == Filter::bicubic) {
      taps = pillow::exact_taps_of(axis, i,
                                   filter == Filter::pillow ? pillow::kBilinear : pillow::kBicubic);
    } else if (averages) {
      const std::vector<std::pair<size_t, float>> pixels = opencv::covered_by(axis, i);
      taps.first = pixels.front().first;
      for (const auto& pixel : pixels) taps.weights.push_back(pixel.second);
    } else {
      const opencv::Neighbours near =
          filter == Filter::area ? opencv::by_overlap(axis, i) : opencv::by_distance(axis, i);
      taps = {near.before, {1 - double{near.fraction}, near.fraction}};
      if (near.after == near.before) taps.weights = {1};
    }
  }
  return all;
}

/// One pass, which changes the width or the height.
template <typename To, typename From>
ImageOf<To> filtered(const ImageOf<From>& image, std::span<const ExactTaps> all, bool across) {
  ImageOf<To> result(across ? ImageSize{all.size(), image.size.height}
                            : ImageSize{image.size.width, all.size()});
  const size_t stride = kValues * (across ? 1 : image.size.width);
  for (size_t y = 0; y < result.size.height; ++y) {
    for (size_t x = 0; x < result.size.width; ++x) {
      const ExactTaps& taps = all[across ? x : y];
      const From* first = across ? image.pixel(taps.first, y) : image.pixel(x, taps.first);
      for (size_t colour = 0; colour < kValues; ++colour) {
        double sum = 0;
        for (size_t tap = 0; tap < taps.weights.size(); ++tap) {
          sum += taps.weights[tap] * first[tap * stride + colour];
        }
        if constexpr (std::is_integral_v<To>) sum = std::clamp(std::round(sum), 0.0, 65535.0);
        result.pixel(x, y)[colour] = static_cast<To>(sum);
      }
    }
  }
  return result;
}

Image16 resize(const Image16& image, const Axis& across, const Axis& down, Filter filter) {
  const bool averages = filter == Filter::area && shrinks_both(across, down);
  const std::vector<ExactTaps> columns = taps_along(across, filter, averages);
  const std::vector<ExactTaps> rows = taps_along(down, filter, averages);
  // OpenCV rounds once, and Pillow after each pass.
  if (filter == Filter::opencv || filter == Filter::area) {
    return filtered<uint16_t>(filtered<float>(image, columns, true), rows, false);
  }
  if (pillow::starts_with_height(across, down)) {
    return filtered<uint16_t>(filtered<uint16_t>(image, rows, false), columns, true);
  }
  return filtered<uint16_t>(filtered<uint16_t>(image, columns, true), rows, false);
}

}  // namespace exact

template <typename Level>
ImageOf<Level> cut(const ImageOf<Level>& image, const Window& window) {
  ImageOf<Level> result(window.size);
  for (size_t y = 0; y < window.size.height; ++y) {
    std::copy_n(image.pixel(window.left, window.top + y), window.size.width * kValues,
                result.pixel(0, y));
  }
  return result;
}

}  // namespace

Image resize(const Image& image, ImageSize scaled, const Window& window, Filter filter) {
  if (scaled == image.size) return cut(image, window);
  const Axis across{image.size.width, scaled.width, window.left, window.size.width};
  const Axis down{image.size.height, scaled.height, window.top, window.size.height};
  if (filter == Filter::opencv) return opencv::resize(image, across, down, opencv::by_distance);
  if (filter == Filter::area) {
    return shrinks_both(across, down) ? opencv::average(image, across, down)
                                      : opencv::resize(image, across, down, opencv::by_overlap);
  }
  return pillow::resize(image, across, down,
                        filter == Filter::pillow ? pillow::kBilinear : pillow::kBicubic);
}

Image16 resize(const Image16& image, ImageSize scaled, const Window& window, Filter filter) {
  if (scaled == image.size) return cut(image, window);
  return exact::resize(image, {image.size.width, scaled.width, window.left, window.size.width},
                       {image.size.height, scaled.height, window.top, window.size.height}, filter);
}

}  // namespace quantscope::inline samples
