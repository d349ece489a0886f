#include "core/samples/arrays/raw_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/samples/inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
namespace {

using enum ElementType;

size_t width_of(ElementType type) { return static_cast<size_t>(bits_of(type) / 8); }

/// Some of a file's bytes, from all parts of it, in whole elements of any type.
class Excerpt {
 public:
  explicit Excerpt(const File& file) {
    constexpr uint64_t kParts = 4;
    constexpr uint64_t kPartBytes = 16 << 10;
    const uint64_t step =
        std::max(file.size() / kParts / sizeof(double) * sizeof(double), kPartBytes);
    for (uint64_t part = 0; part < kParts; ++part)
      bytes_ += read_some(file, part * step, kPartBytes);
  }

  /// Bytes of another type give floats of all magnitudes, and integers near the type's limits.
  bool is_plausible(ElementType type) const {
    if (type == float16)
      return holds_for_most(type, [](double size) { return !std::isnan(size); }, 0.99);
    if (!is_float(type)) return is_below(type, kMostInteger);
    return holds_for_most(type, [](double size) {
      // The largest values and NaN are written on purpose, as masks and for missing values.
      const bool is_marker = !std::isfinite(size) || size == std::numeric_limits<float>::max();
      return is_marker || (size > 1e-18 && size < 1e12);
    });
  }

  bool is_below(ElementType type, double most) const {
    return holds_for_most(type, [&](double size) { return size <= most; });
  }

  bool has_whole_numbers(ElementType type) const {
    return holds_for_most(
        type, [](double size) { return size == std::floor(size) && size < kMostInteger; });
  }

  /// As when elements of twice the width hold small whole numbers.
  bool is_every_second_zero(ElementType type) const {
    constexpr size_t kFewest = 8;
    std::array<size_t, 2> nonzero{};
    const std::vector<double> all = values(type);
    for (size_t i = 0; i < all.size(); ++i) nonzero[i % 2] += all[i] != 0 ? 1 : 0;
    return std::ranges::min(nonzero) == 0 && std::ranges::max(nonzero) >= kFewest;
  }

  /// Whether bytes that are `narrow` apart within `wide` have one distribution, as they do if the
  /// elements are that narrow. Nothing if there are too few to tell.
  std::optional<bool> repeats(size_t narrow, size_t wide) const {
    constexpr double kFewest = 128;
    std::vector<std::array<double, 16>> counts(wide);
    for (size_t i = 0; i < bytes_.size(); ++i) {
      if (bytes_[i] != 0) ++counts[i % wide][static_cast<uint8_t>(bytes_[i]) >> 4];
    }
    double most_bytes = 0;
    for (size_t place = 0; place + narrow < wide; ++place) {
      double bytes = 0;
      double chi_square = 0;
      for (size_t bin = 0; bin < counts[place].size(); ++bin) {
        const double a = counts[place][bin];
        const double b = counts[place + narrow][bin];
        bytes += a + b;
        chi_square += a + b > 0 ? (a - b) * (a - b) / (a + b) : 0;
      }
      // Beyond chance for 16 bins, and beyond what neighbouring pixels differ by.
      if (chi_square > 40 + bytes / 10) return false;
      most_bytes = std::max(most_bytes, bytes);
    }
    return most_bytes >= kFewest ? std::optional(true) : std::nullopt;
  }

 private:
  static constexpr double kMostInteger = 1 << 24;

  std::vector<double> values(ElementType type) const {
    const size_t count = bytes_.size() / width_of(type);
    return to_vector<double>(Tensor::from_bytes(type, {static_cast<int64_t>(count)},
                                                bytes_.substr(0, count * width_of(type))));
  }

  /// Of the magnitudes that are not 0.
  template <typename Predicate>
  bool holds_for_most(ElementType type, Predicate holds, double share = 0.95) const {
    double all = 0;
    double fitting = 0;
    for (const double value : values(type)) {
      if (value == 0) continue;
      ++all;
      fitting += holds(std::abs(value)) ? 1 : 0;
    }
    return fitting >= share * all;
  }

  std::string bytes_;
};

/// For an input of 8 or 16 bits, in which nearly any bytes are plausible.
bool speaks_for_wider(const Excerpt& excerpt, ElementType own, ElementType other) {
  if (other == float16 || excerpt.repeats(width_of(own), width_of(other)).value_or(true))
    return false;
  return is_float(other) || excerpt.is_below(other, is_integer(own) ? highest_of(own) : UINT8_MAX);
}

bool speaks_for(const Excerpt& excerpt, ElementType own, ElementType other) {
  const size_t width = width_of(own);
  const size_t other_width = width_of(other);
  if (!excerpt.is_plausible(other)) return false;
  // Then the elements are wider still.
  if (other_width < 8 && excerpt.is_every_second_zero(other)) return false;
  if (width < 4 && other_width > width) return speaks_for_wider(excerpt, own, other);
  if (is_float(own) && other_width < width && excerpt.repeats(other_width, width).value_or(false)) {
    return true;
  }
  if (width < 4 || other_width < 4) return false;
  // Large integers, such as times and hashes, may pass for floats, but not for whole ones.
  if (!is_float(own) && is_float(other) && !excerpt.has_whole_numbers(other)) return false;
  return !excerpt.is_plausible(own) || (other_width > width && excerpt.is_every_second_zero(own));
}

}  // namespace

std::optional<Shape> raw_shape(const File& file, ElementType type, const InputSpec& input) {
  const size_t width = width_of(type);
  if (!input.shape || width == 0 || file.size() % width != 0) return std::nullopt;
  const uint64_t elements = file.size() / width;
  Shape sample = *input.shape;
  if (sample.size() > 1 && sample[0] == kDynamic) sample[0] = 1;
  const auto open_sizes = std::ranges::count(sample, kDynamic);
  if (open_sizes > 1) return std::nullopt;
  std::optional<Shape> shape = open_sizes == 1 ? shape_holding(input, elements) : sample;
  if (!shape || element_count(*shape) == 0 || elements % element_count(*shape) != 0) {
    return std::nullopt;
  }
  shape->insert(shape->begin(), static_cast<int64_t>(elements / element_count(*shape)));
  return shape;
}

bool may_hold_float32(const File& file, const InputSpec& input) {
  if (!raw_shape(file, float32, input)) return false;
  const Excerpt excerpt(file);
  if (!excerpt.is_plausible(float32)) return false;
  // With an open size, or at the same width, the input's own type is one sample too.
  const std::optional<Shape> own = raw_shape(file, input.type, input);
  return !own || own->front() > 1 || speaks_for(excerpt, input.type, float32);
}

std::optional<ElementType> rival_type(const File& file, const InputSpec& input) {
  if (!is_numeric(input.type) || !raw_shape(file, input.type, input)) return std::nullopt;
  const Excerpt excerpt(file);
  for (const ElementType other : {uint8, float32, int32, float16, int16, float64, int64}) {
    if (other != input.type && raw_shape(file, other, input) &&
        speaks_for(excerpt, input.type, other)) {
      return other;
    }
  }
  return std::nullopt;
}

}  // namespace quantscope::inline samples
