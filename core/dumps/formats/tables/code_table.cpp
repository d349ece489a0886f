// Fits value = (code − zero point) · scale to codes and their dequantized values, and checks it on
// every distinct code.

#include "core/dumps/formats/tables/code_table.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/convert.h"

namespace quantscope::dumps {

CodeTable::CodeTable(ElementType unsigned_type)
    : type_(unsigned_type), values_(size_t{1} << bits_of(unsigned_type)) {}

void CodeTable::add(const Tensor& codes, const Tensor& values) {
  const std::vector<uint16_t> bits = to_vector<uint16_t>(codes);
  const std::span<const float> reals = values.values<float>();
  for (size_t i = 0; i < bits.size(); ++i) {
    std::optional<float>& known = values_[bits[i]];
    if (!known) {
      known = reals[i];
      ++distinct_;
      (bits[i] < values_.size() / 2 ? has_low_ : has_high_) = true;
    }
    if (*known != reals[i]) contradicts_ = true;
  }
}

std::optional<Encoding> CodeTable::fit() const {
  if (contradicts_ || distinct_ < 2) return std::nullopt;
  const std::optional<Encoding> as_unsigned = fit_as(type_);
  if (as_unsigned) return as_unsigned;
  return fit_as(type_ == ElementType::uint8 ? ElementType::int8 : ElementType::int16);
}

std::optional<Encoding> CodeTable::fit_as(ElementType type) const {
  constexpr double kTolerance = 0.05;  // in codes; float32 holds 16 bits to a hundredth
  struct Point {
    double code;
    double value;
  };
  std::vector<Point> points;
  for (size_t bits = 0; bits < values_.size(); ++bits) {
    if (!values_[bits]) continue;
    auto code = static_cast<double>(bits);
    if (code > highest_of(type)) code -= static_cast<double>(values_.size());
    points.push_back({code, *values_[bits]});
  }
  const auto [low, high] = std::ranges::minmax(points, {}, &Point::code);
  const double slope = (high.value - low.value) / (high.code - low.code);
  const double zero_point = std::round(low.code - low.value / slope);
  if (!(slope > 0 && zero_point >= lowest_of(type) && zero_point <= highest_of(type))) {
    return std::nullopt;
  }
  // The code farthest from zero gives the most digits of the scale.
  const Point far = std::abs(low.value) > std::abs(high.value) ? low : high;
  const double scale = far.value / (far.code - zero_point);
  const bool fits = std::ranges::all_of(points, [&](const Point& point) {
    return std::abs(point.value / scale + zero_point - point.code) <= kTolerance;
  });
  if (!fits) return std::nullopt;
  return Encoding{type, {static_cast<float>(scale)}, {static_cast<float>(zero_point)}};
}

}  // namespace quantscope::dumps
