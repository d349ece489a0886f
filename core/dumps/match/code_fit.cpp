// Fits code = value / scale + zero point. A least-squares line and a Theil–Sen line are each
// refined by reweighted least squares, the zero point is made whole, and the slope is fitted again.
// The line with the most evidence wins.
//
// Both lists must be finite, not empty, of one length, and taken at the same places.

#include "core/dumps/match/code_fit.h"

#include <cmath>
#include <numbers>
#include <optional>

#include "core/dumps/match/thresholds.h"
#include "core/stats/median.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

/// code = slope · value + intercept
struct Line {
  double slope = 0;
  double intercept = 0;
};

struct Point {
  double value;
  double code;

  double off(const Line& line) const { return code - line.slope * value - line.intercept; }
};
using Points = std::vector<Point>;

/// Weighted so that a point `spread` codes off `near` counts half. With `pinned`, only the slope
/// is fitted.
Line least_squares(const Points& points, const Line& near, double spread, bool pinned) {
  double total = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (const Point& point : points) {
    const double off = point.off(near) / spread;
    const double weight = 1 / (1 + off * off);
    total += weight;
    x += weight * point.value;
    y += weight * point.code;
    xx += weight * point.value * point.value;
    xy += weight * point.value * point.code;
  }
  if (pinned) return {(xy - near.intercept * x) / xx, near.intercept};
  const double slope = (total * xy - x * y) / (total * xx - x * x);
  return {slope, (y - slope * x) / total};
}

Line refined(const Points& points, Line line, bool pinned) {
  for (int i = 0; i < kLineRefinements && std::isfinite(line.slope); ++i) {
    std::vector<double> offs;
    const size_t stride = points.size() / 128 + 1;
    for (size_t at = 0; at < points.size(); at += stride) {
      offs.push_back(std::abs(points[at].off(line)));
    }
    line = least_squares(points, line, std::max(1.5, 3 * median_of(std::move(offs))), pinned);
  }
  return line;
}

/// Theil and Sen's, from neighbours in the list.
Line median_line(const Points& points) {
  std::vector<double> slopes;
  for (size_t i = 1; i < points.size(); ++i) {
    const double rise = points[i].code - points[i - 1].code;
    const double run = points[i].value - points[i - 1].value;
    if (std::abs(rise) >= 2 && run != 0) slopes.push_back(rise / run);
  }
  const Line through_zero{median_of(std::move(slopes)), 0};
  std::vector<double> intercepts;
  for (const Point& point : points) intercepts.push_back(point.off(through_zero));
  return {through_zero.slope, median_of(std::move(intercepts))};
}

/// The code that most elements have where the value is exactly 0, as behind a Relu.
std::optional<double> code_of_zero(std::span<const float> expected, std::span<const float> codes) {
  std::vector<double> found;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (expected[i] == 0) found.push_back(codes[i]);
  }
  if (found.size() < 3) return std::nullopt;
  const double code = median_of(found);
  return 2 * std::ranges::count(found, code) > std::ssize(found) ? std::optional(code)
                                                                 : std::nullopt;
}

/// The middle or the lowest code if it is within `reach`, and else the rounded intercept. Ties go
/// up, because a device that truncates is half a code too low.
double whole_zero_point(double intercept, ElementType type, double reach) {
  for (const double usual : {middle_of(type), lowest_of(type)}) {
    if (std::abs(intercept - usual) < reach) return usual;
  }
  return std::clamp(std::floor(intercept + 0.6), lowest_of(type), highest_of(type));
}

}  // namespace

std::vector<size_t> excerpt_places(size_t elements) {
  std::vector<size_t> places;
  for (size_t i = 0; i < std::min(elements, kExcerptSize); ++i) {
    // Multiples of the golden ratio spread evenly, and do not alias with rows or channels.
    const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    places.push_back(
        elements <= kExcerptSize ? i : static_cast<size_t>(share * static_cast<double>(elements)));
  }
  return places;
}

std::vector<float> excerpt(const Tensor& tensor, std::span<const size_t> places) {
  const Tensor whole = bits_of(tensor.type()) < 8 ? convert(tensor, ElementType::float32) : tensor;
  const size_t width = bits_of(whole.type()) / 8;
  const auto* bytes = reinterpret_cast<const char*>(whole.bytes().data());
  std::string picked;
  for (const size_t place : places) picked.append(bytes + place * width, width);
  std::vector<float> values =
      to_vector<float>(Tensor::from_bytes(whole.type(), {std::ssize(places)}, std::move(picked)));
  std::ranges::replace_if(values, [](float value) { return !std::isfinite(value); }, 0.0F);
  return values;
}

std::vector<float> excerpt(const Tensor& tensor) {
  if (!is_numeric(tensor.type())) return {};
  return excerpt(tensor, excerpt_places(tensor.size()));
}

ValueToCode ValueToCode::of(const Encoding& encoding) {
  return {encoding.scales[0], encoding.zero_points[0], lowest_of(encoding.type),
          highest_of(encoding.type)};
}

bool Fit::is_tight() const { return close >= kTightShare; }

Fit measure_fit(std::span<const float> expected, std::span<const float> stored,
                const ValueToCode& to_code, double unit) {
  const double usual = median_of({stored.begin(), stored.end()});
  const auto cost = [](double units) { return std::log(1 + units * units); };
  double blind = 0;
  std::vector<double> errors;
  double drift = 0;
  for (size_t i = 0; i < stored.size(); ++i) {
    const double wanted = to_code(expected[i]);
    const double error = (stored[i] - wanted) / unit;
    blind += cost((stored[i] - usual) / unit);
    const bool is_pinned = stored[i] == usual || wanted == to_code.low || wanted == to_code.high;
    if (is_pinned && std::abs(error) < 1e-3) continue;
    errors.push_back(error);
    if (std::abs(error) < 1.5) drift += error;
  }
  if (errors.empty()) return {.explained = blind > 0 ? 1.0 : 0.0, .evidence = blind};

  // A device that truncates is half a code off throughout, which is no misfit.
  const auto informative = static_cast<double>(errors.size());
  drift = std::clamp(drift / informative, -0.5, 0.5);
  double left = 0;
  double close = 0;
  double far = 0;
  for (const double error : errors) {
    left += cost(error - drift);
    if (std::abs(error - drift) <= kCloseUnits || std::abs(error) <= kCloseUnits) ++close;
    if (std::abs(error) > kRoundingUnits) ++far;
  }
  return {.misfit = left / informative,
          .explained = blind > 0 ? std::max(0.0, 1 - left / blind) : 0,
          .evidence = blind - left,
          .close = close / informative,
          .far = far / informative,
          .drift = drift};
}

Encoding fit_encoding(std::span<const float> expected, std::span<const float> codes,
                      ElementType type, FitHints hints) {
  // A code at a limit only says that the value is beyond it, and 0 is never rounded.
  Points points;
  Points all;
  for (size_t i = 0; i < codes.size(); ++i) {
    all.push_back({expected[i], codes[i]});
    const bool is_within = codes[i] > lowest_of(type) && codes[i] < highest_of(type);
    if (is_within && expected[i] != 0) points.push_back(all.back());
  }
  if (points.size() < 4) points = all;
  const std::optional<double> zero = code_of_zero(expected, codes);

  Encoding best = guess_encoding(expected, codes, type, false);
  double least = std::numeric_limits<double>::infinity();
  const double everything = std::numeric_limits<double>::infinity();
  for (Line line : {least_squares(points, {}, everything, false), median_line(points)}) {
    line = refined(points, line, false);
    if (!std::isfinite(line.intercept)) continue;
    const double zero_point = zero.value_or(
        whole_zero_point(line.intercept - hints.drift, type,
                         hints.is_never_negative ? kZeroPointReachIfPositive : kZeroPointReach));
    // Truncation would pass for a smaller slope, if the line had to go through the zero point.
    const double shown = std::clamp(std::round(2 * (line.intercept - zero_point)) / 2, -0.5, 0.5);
    const double bias = points.size() < kFewestToShowDrift ? hints.drift : shown;
    line = refined(points, {line.slope, zero_point + bias}, true);
    const Encoding encoding = one_scale(type, 1 / line.slope, zero_point);
    if (!std::isnormal(encoding.scales[0]) || line.slope < 0) continue;
    const Fit fit = measure_fit(expected, codes, ValueToCode::of(encoding), 1);
    if (-fit.evidence < least) {
      least = -fit.evidence;
      best = encoding;
    }
    if (fit.is_tight()) break;
  }
  const double exponent = std::log2(best.scales[0]);
  if (best.zero_points[0] == 0 && std::abs(exponent - std::round(exponent)) < kNearPowerOfTwo) {
    best.scales[0] = static_cast<float>(std::exp2(std::round(exponent)));
  }
  return best;
}

Encoding guess_encoding(std::span<const float> expected, std::span<const float> codes,
                        ElementType type, bool is_symmetric) {
  const auto [least, most] = std::ranges::minmax(expected);
  const double low = std::min(least, 0.0F);
  const double high = std::max(most, 1e-20F);
  const auto [first, last] = std::ranges::minmax(codes);
  if (first == last)
    return one_scale(type, (high - low) / (highest_of(type) - lowest_of(type)), first);
  if (is_symmetric) {
    const double middle = middle_of(type);
    return one_scale(type, std::max(-low, high) / std::max(middle - first, last - middle), middle);
  }
  const double scale = (high - low) / (last - first);
  return one_scale(type, scale, std::round(first - low / scale));
}

Concordance concordance(std::span<const float> a, std::span<const float> b) {
  int together = 0;
  int both_move = 0;
  int a_moves = 0;
  int b_moves = 0;
  for (size_t i = 1; i < a.size(); ++i) {
    const int u = int{a[i] > a[i - 1]} - int{a[i] < a[i - 1]};
    const int v = int{b[i] > b[i - 1]} - int{b[i] < b[i - 1]};
    together += u * v;
    both_move += u & v & 1;
    a_moves += u & 1;
    b_moves += v & 1;
  }
  if (both_move == 0) return {};
  return {together / std::sqrt(1.0 * a_moves * b_moves), 1.0 * together / both_move};
}

double correlation(std::span<const float> a, std::span<const float> b) {
  if (a.empty()) return 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const double u = double{a[i]} - a[0];
    const double v = double{b[i]} - b[0];
    x += u;
    y += v;
    xx += u * u;
    yy += v * v;
    xy += u * v;
  }
  const auto n = static_cast<double>(a.size());
  const double spread = (n * xx - x * x) * (n * yy - y * y);
  return spread > 0 ? (n * xy - x * y) / std::sqrt(spread) : 0;
}

}  // namespace quantscope::dumps
