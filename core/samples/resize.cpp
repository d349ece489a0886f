#include "core/samples/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

// Every filter is separable: each row is resized, then each column.

namespace quantscope {
namespace {

constexpr size_t kBytes = Image::kPixelBytes;

/// One axis of a resize: of the `scaled` positions, `count` are wanted from `first` on.
struct Axis {
  size_t original;
  size_t scaled;
  size_t first;
  size_t count;

  double step() const { return static_cast<double>(original) / static_cast<double>(scaled); }
  /// Where the centre of the wanted position `i` lies, from the original's edge.
  double centre(size_t i) const { return (static_cast<double>(first + i) + 0.5) * step(); }
};

/// A result pixel is the sum of the original's pixels from `first` on, by fixed-point weights.
struct Taps {
  size_t first = 0;
  std::vector<int32_t> weights;

  size_t end() const { return first + weights.size(); }
};

/// The weighted sum for one pixel of a resized row.
std::array<int32_t, kBytes> weigh(const uint8_t* row, const Taps& taps) {
  std::array<int32_t, kBytes> sums{};
  const uint8_t* pixel = row + taps.first * kBytes;
  for (const int32_t weight : taps.weights) {
    for (size_t byte = 0; byte < kBytes; ++byte) sums[byte] += weight * pixel[byte];
    pixel += kBytes;
  }
  return sums;
}

namespace opencv {

constexpr float kOne = 1 << 11;

std::vector<Taps> taps_along(const Axis& axis) {
  std::vector<Taps> all;
  const auto last = static_cast<float>(axis.original - 1);
  for (size_t i = 0; i < axis.count; ++i) {
    const float position = std::clamp(static_cast<float>(axis.centre(i) - 0.5), 0.0F, last);
    const float fraction = position - std::floor(position);
    const auto fixed = [](float weight) { return static_cast<int32_t>(std::lrint(weight * kOne)); };
    all.push_back({static_cast<size_t>(position), {fixed(1 - fraction)}});
    if (fraction > 0) all.back().weights.push_back(fixed(fraction));
  }
  return all;
}

Image resize(const Image& image, const Axis& across, const Axis& down) {
  const std::vector<Taps> columns = taps_along(across);
  const std::vector<Taps> rows = taps_along(down);
  Image result({across.count, down.count});
  std::vector<int32_t> quarters(across.count * kBytes);
  for (size_t y = 0; y < rows.size(); ++y) {
    std::ranges::fill(quarters, 0);
    for (size_t tap = 0; tap < rows[y].weights.size(); ++tap) {
      const uint8_t* row = image.pixel(0, rows[y].first + tap);
      const int32_t weight = rows[y].weights[tap];
      int32_t* sum = quarters.data();
      for (const Taps& column : columns) {
        // The 22 fraction bits are dropped as OpenCV drops them: 4, then 16, and 2 by rounding.
        for (const int32_t value : weigh(row, column)) *sum++ += (weight * (value >> 4)) >> 16;
      }
    }
    std::ranges::transform(quarters, result.pixel(0, y),
                           [](int32_t sum) { return static_cast<uint8_t>((sum + 2) >> 2); });
  }
  return result;
}

}  // namespace opencv

namespace pillow {

constexpr int kFractionBits = 22;

struct Kernel {
  double radius;
  double (*weight)(double distance);
};

constexpr Kernel kTriangle{1, [](double x) { return std::max(1 - x, 0.0); }};
/// Keys' cubic with a = -1/2.
constexpr Kernel kCubic{2, [](double x) {
                          if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
                          return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0.0;
                        }};

std::vector<Taps> taps_along(const Axis& axis, const Kernel& kernel) {
  const double widening = std::max(axis.step(), 1.0);
  const auto nearest_edge = [&](double position) {
    return static_cast<size_t>(std::clamp(position + 0.5, 0.0, static_cast<double>(axis.original)));
  };
  std::vector<Taps> all(axis.count);
  for (size_t i = 0; i < axis.count; ++i) {
    const double centre = axis.centre(i);
    all[i].first = nearest_edge(centre - kernel.radius * widening);
    std::vector<double> weights;
    for (size_t at = all[i].first; at < nearest_edge(centre + kernel.radius * widening); ++at) {
      weights.push_back(kernel.weight(std::abs(static_cast<double>(at) - centre + 0.5) / widening));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (const double weight : weights) {
      all[i].weights.push_back(
          static_cast<int32_t>(std::lround(weight / total * (1 << kFractionBits))));
    }
  }
  return all;
}

uint8_t to_byte(int32_t sum) {
  return std::clamp((sum + (1 << (kFractionBits - 1))) >> kFractionBits, 0, 255);
}

Image resize(const Image& image, const Axis& across, const Axis& down, const Kernel& kernel) {
  const std::vector<Taps> columns = taps_along(across, kernel);
  const std::vector<Taps> rows = taps_along(down, kernel);

  const size_t top = rows.front().first;
  Image narrowed({across.count, rows.back().end() - top});
  uint8_t* next = narrowed.bytes.data();
  for (size_t y = top; y < rows.back().end(); ++y) {
    const uint8_t* row = image.pixel(0, y);
    for (const Taps& column : columns) {
      for (const int32_t sum : weigh(row, column)) *next++ = to_byte(sum);
    }
  }

  Image result({across.count, down.count});
  std::vector<int32_t> sums(across.count * kBytes);
  for (size_t y = 0; y < rows.size(); ++y) {
    std::ranges::fill(sums, 0);
    const uint8_t* byte = narrowed.pixel(0, rows[y].first - top);
    for (const int32_t weight : rows[y].weights) {
      for (int32_t& sum : sums) sum += weight * *byte++;
    }
    std::ranges::transform(sums, result.pixel(0, y), to_byte);
  }
  return result;
}

}  // namespace pillow

Image cut(const Image& image, const Window& window) {
  Image result(window.size);
  for (size_t y = 0; y < window.size.height; ++y) {
    std::copy_n(image.pixel(window.left, window.top + y), window.size.width * kBytes,
                result.pixel(0, y));
  }
  return result;
}

}  // namespace

Image resize(const Image& image, ImageSize scaled, const Window& window, Filter filter) {
  if (scaled == image.size) return cut(image, window);
  const Axis across{image.size.width, scaled.width, window.left, window.size.width};
  const Axis down{image.size.height, scaled.height, window.top, window.size.height};
  if (filter == Filter::opencv) return opencv::resize(image, across, down);
  return pillow::resize(image, across, down,
                        filter == Filter::bicubic ? pillow::kCubic : pillow::kTriangle);
}

}  // namespace quantscope
