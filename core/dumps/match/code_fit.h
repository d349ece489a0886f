#pragma once

#include <limits>
#include <span>
#include <vector>

#include "core/dumps/match/thresholds.h"
#include "core/encodings/encoding.h"

// How well a file's numbers stand for the values that were expected of it. All estimates are
// robust, because the tensor that matters most is the one in which a fault has corrupted some
// elements.

namespace quantscope::dumps {

/// The places of a tensor's elements by which it is recognized: all of a small tensor's.
std::vector<size_t> excerpt_places(size_t elements);
/// The elements at those places, with 0 for NaN and infinity.
std::vector<float> excerpt(const Tensor& tensor, std::span<const size_t> places);
std::vector<float> excerpt(const Tensor& tensor);

/// Maps a value to the number that a file would hold for it, before rounding.
struct ValueToCode {
  double scale = 1;
  double zero_point = 0;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  /// With the limits of its type.
  static ValueToCode of(const Encoding& encoding);
  double operator()(double value) const {
    return std::clamp(value / scale + zero_point, low, high);
  }
};

/// An element that is off by e units costs log(1 + e²), so that a few outliers weigh little. A
/// blind guess takes the file's median for every element.
struct Fit {
  double misfit = 0;     ///< the mean cost, without the elements that agree trivially
  double explained = 0;  ///< the share of a blind guess's cost that is saved: 1 if all agree
  double evidence = 0;   ///< the cost that is saved, in all
  double close = 1;      ///< the share of those elements that are off by one unit at most
  double far = 0;        ///< and the share that no rounding explains

  double drift = 0;  ///< their mean error, which is −0.5 on a device that rounds down

  /// Whether the rounding of the file's own numbers, by whatever rule, is all that is left.
  bool is_tight() const;
  bool is_clearly_better_than(const Fit& other) const {
    return other.misfit > kClearlyWorseFactor * misfit + kClearlyWorseMargin;
  }
};

Fit measure_fit(std::span<const float> expected, std::span<const float> stored,
                const ValueToCode& to_code, double unit);

/// What is known of codes beforehand.
struct FitHints {
  double drift = 0;  ///< in the device's other tensors, used if these codes are too few to show it
  bool is_never_negative = false;  ///< so that 0 has the lowest code, or the middle one
};

/// The scale and whole zero point under which the codes come closest to the values.
Encoding fit_encoding(std::span<const float> expected, std::span<const float> codes,
                      ElementType type, FitHints hints = {});
/// For codes that do not follow the values: the encoding under which both have the same range.
Encoding guess_encoding(std::span<const float> expected, std::span<const float> codes,
                        ElementType type, bool is_symmetric);

/// Pearson's; 0 if either side is constant.
double correlation(std::span<const float> a, std::span<const float> b);

/// How often two lists rise and fall together, from −1 to 1. Outliers hardly change it.
struct Concordance {
  double overall = 0;  ///< Kendall's tau-b, over neighbours
  double untied = 0;   ///< where both lists move: 1 for a tensor and its Relu
};
Concordance concordance(std::span<const float> a, std::span<const float> b);

/// The zero point of symmetric codes.
inline double middle_of(ElementType type) { return (lowest_of(type) + highest_of(type) + 1) / 2; }

inline Encoding one_scale(ElementType type, double scale, double zero_point) {
  return {type, {static_cast<float>(scale)}, {static_cast<float>(zero_point)}};
}

}  // namespace quantscope::dumps
