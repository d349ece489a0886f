#include "core/targets/scales.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace quantscope::targets {

Encoding retyped(Encoding encoding, ElementType type) {
  if (bits_of(type) != bits_of(encoding.type)) encoding.spare = {};
  const auto middle = [](ElementType of) { return (lowest_of(of) + highest_of(of) + 1) / 2; };
  for (float& zero_point : encoding.zero_points) {
    zero_point += static_cast<float>(middle(type) - middle(encoding.type));
  }
  encoding.type = type;
  return encoding;
}

Encoding in_16_bits(Encoding encoding) {
  if (!encoding.is_uniform() || encoding.spare != SpareCodes())
    return encoding_for(bounds_of(encoding), {ElementType::uint16});
  const auto finer = static_cast<float>(std::exp2(16 - bits_of(encoding.type)));
  for (float& scale : encoding.scales) scale /= finer;
  for (float& zero_point : encoding.zero_points) zero_point *= finer;
  encoding.type = integer_type(is_signed_integer(encoding.type), 16);
  return encoding;
}

bool is_equivalent(const Encoding& a, const Encoding& b) {
  if (bits_of(a.type) != bits_of(b.type) || a.block_size != b.block_size) return false;
  if (!a.per_tensor() && !b.per_tensor() && a.scales.size() != b.scales.size()) return false;
  const Encoding same_type = retyped(b, a.type);
  for (size_t i = 0; i < std::max(a.scales.size(), b.scales.size()); ++i) {
    if (!(std::abs(scale_of(a, i) / scale_of(b, i) - 1) <= kSameScale) ||
        a.zero_points[a.per_tensor() ? 0 : i] != same_type.zero_points[b.per_tensor() ? 0 : i]) {
      return false;
    }
  }
  return true;
}

Range bounds_of(const Tensor& values) {
  Range range;
  for (const float value : values.values<float>()) {
    range = {std::min<double>(range.min, value), std::max<double>(range.max, value)};
  }
  return range;
}

Range bounds_of(const Encoding& encoding) {
  Range range;
  for (size_t i = 0; i < encoding.scales.size(); ++i) {
    const Range own = reach_of({.type = encoding.type,
                                .scales = {encoding.scales[i]},
                                .zero_points = {encoding.zero_points[i]},
                                .spare = encoding.spare});
    range = {std::min({range.min, own.min, own.max}), std::max({range.max, own.min, own.max})};
  }
  return range;
}

double magnitude_of(Range range) { return std::max(-range.min, range.max); }

Encoding covering(Range range, const Grid& grid) {
  if (grid.symmetric && grid.power_of_two && !(grid.drops_sign && range.min >= 0)) {
    const double top = highest_of(grid.type);
    range = {range.min * top / (top + 1.5), range.max * top / (top + 0.5) * (1 - kSameScale)};
  }
  return encoding_for(range, grid);
}

int position_of(double scale) { return static_cast<int>(std::lround(-std::log2(scale))); }
int floor_log2(double ratio) { return static_cast<int>(std::floor(std::log2(ratio) + kSameScale)); }
int ceil_log2(double ratio) { return static_cast<int>(std::ceil(std::log2(ratio) - kSameScale)); }

std::string scales_text(const Encoding& encoding, Notation notation) {
  std::vector<double> figures;
  for (const double scale : encoding.scales) {
    figures.push_back(notation == Notation::scale        ? scale
                      : notation == Notation::reciprocal ? 1 / scale
                                                         : 0 - std::log2(scale));
  }
  const auto text = [&](double figure) {
    if (figure >= 1000 && figure < 1e7) return std::format("{:.0f}", figure);
    return notation == Notation::position ? std::format("{:.3g}", figure)
                                          : std::format("{:.4g}", figure);
  };
  const auto [least, most] = std::ranges::minmax(figures);
  return text(least) == text(most) ? text(least) : text(least) + " to " + text(most);
}

}  // namespace quantscope::targets
