// With e = (device − clamp(replay)) / unit, an element is unexplained if
//
//   abs(e) > rounding + the tolerance of a fitted encoding + kFarthest · share · spread / unit
//
// The share is estimated from the upper quartile of the errors, which a fault in few elements does
// not move.

#include "core/dumps/replay/deviation.h"

#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/dumps/match/code_fit.h"
#include "core/tensor/layout.h"

namespace quantscope::dumps {
namespace {

constexpr float kGrossUnits = 16;
/// In standard deviations. Normal noise goes further in 7 elements of a million.
constexpr double kFarthest = 4.5;
/// Three quarters of normal noise are within this many standard deviations.
constexpr double kUpperQuartile = 1.15;
/// The share of the unexplained elements that a description has to cover.
constexpr double kMost = 0.9;

}  // namespace

Deviation::Deviation(Tensor replayed, Tensor device, const ValueGrid& grid)
    : replayed_(std::move(replayed)),
      device_(std::move(device)),
      expected_(replayed_.values<float>()),
      actual_(device_.values<float>()),
      grid_(grid) {
  count();
}

float Deviation::error_at(size_t i) const {
  // NaN and infinity in the replay come from its operands, and are not this layer's fault.
  if (!std::isfinite(expected_[i])) return 0;
  if (!std::isfinite(actual_[i])) return std::numeric_limits<float>::infinity();
  return static_cast<float>((actual_[i] - std::clamp<double>(expected_[i], grid_.low, grid_.high)) /
                            grid_.unit);
}

float Deviation::tolerance_at(size_t i) const {
  const double relative_tolerance =
      grid_.relative_tolerance > 0 ? grid_.relative_tolerance * std::abs(actual_[i]) / grid_.unit
                                   : 0;
  return static_cast<float>(kRoundingUnits + grid_.slack + relative_tolerance) +
         (allowance_.empty() ? 0 : allowance_[i]);
}

void Deviation::count() {
  unexplained_ = 0;
  is_gross_ = false;
  excess_ = 0;
  for (size_t i = 0; i < actual_.size(); ++i) {
    const float error = std::abs(error_at(i));
    if (std::isfinite(error)) largest_ = std::max<double>(largest_, error);
    if (error <= tolerance_at(i)) continue;
    ++unexplained_;
    excess_ = std::max<double>(excess_, error - tolerance_at(i));
    is_gross_ |= error > kGrossUnits + 2 * (tolerance_at(i) - kRoundingUnits);
  }
}

double Deviation::misfit() const {
  const std::vector<size_t> places = excerpt_places(actual_.size());
  double sum = 0;
  for (const size_t i : places) {
    const double error = std::min(std::abs(error_at(i)), kGrossUnits);
    sum += std::log(1 + error * error);
  }
  return sum / static_cast<double>(places.size());
}

void Deviation::allow(std::span<const float> spread, double least_share, double most_share) {
  std::vector<double> shares;
  for (const size_t i : excerpt_places(actual_.size())) {
    // Behind a Relu, and at a limit, both sides agree whatever the noise.
    const bool is_pinned =
        expected_[i] == 0 || expected_[i] <= grid_.low || expected_[i] >= grid_.high;
    const double units = spread[i] / grid_.unit;
    if (is_pinned || !(units > 0.25)) continue;
    shares.push_back(std::max(0.0, std::abs(error_at(i)) - 0.5) / units / kUpperQuartile);
  }
  constexpr size_t kFewestToMeasure = 8;
  double share = std::min(1.0, most_share);
  if (shares.size() >= kFewestToMeasure) {
    const auto quartile = shares.begin() + 3 * std::ssize(shares) / 4;
    std::ranges::nth_element(shares, quartile);
    share = std::clamp(1.25 * *quartile, least_share, most_share);
  }
  allowance_.resize(actual_.size());
  for (size_t i = 0; i < allowance_.size(); ++i) {
    const auto allowed = static_cast<float>(kFarthest * share * spread[i] / grid_.unit);
    if (allowed > allowance_[i]) allowance_[i] = allowed;
  }
  count();
}

std::optional<std::string> Deviation::as_wraparound() const {
  size_t wrapped = 0;
  for (size_t i = 0; i < actual_.size(); ++i) {
    const bool is_high = expected_[i] >= grid_.high - grid_.step && actual_[i] < expected_[i];
    const bool is_low = expected_[i] <= grid_.low + grid_.step && actual_[i] > expected_[i];
    // What a Relu puts at the lower limit was never beyond it.
    if (is_unexplained(i) && (is_high || (is_low && expected_[i] != 0))) ++wrapped;
  }
  if (grid_.step == 0 || static_cast<double>(wrapped) < kMost * static_cast<double>(unexplained_))
    return {};
  return std::format("It wraps around where it should saturate, in {}.",
                     counted(wrapped, "element"));
}

std::optional<std::string> Deviation::as_gain() const {
  std::vector<float> expected;
  std::vector<float> units;
  for (const size_t i : excerpt_places(actual_.size())) {
    const bool is_clipped = actual_[i] <= grid_.low || actual_[i] >= grid_.high ||
                            expected_[i] <= grid_.low || expected_[i] >= grid_.high;
    if (is_clipped || !std::isfinite(expected_[i])) continue;
    expected.push_back(expected_[i]);
    units.push_back(static_cast<float>(actual_[i] / grid_.unit));
  }
  constexpr size_t kFewest = 6;
  if (expected.size() < kFewest) return std::nullopt;
  const Encoding line = fit_encoding(expected, units, ElementType::int32);
  const double gain = grid_.unit / line.scales[0];
  const double shift = line.zero_points[0];
  const Fit fit = measure_fit(expected, units, ValueToCode::of(line), 2 * std::max(gain, 1.0));
  if (fit.close < kMost || fit.explained < 0.5) return std::nullopt;
  if (std::abs(gain - 1) > 0.02) {
    return std::format("Its values are {:.3g} times what they should be: {}", gain, kCheckItsScale);
  }
  if (std::abs(shift) <= kRoundingUnits) return std::nullopt;
  return std::format("Its values are all {:.3g} too {}: check its zero point and bias.",
                     std::abs(shift) * grid_.unit, shift > 0 ? "high" : "low");
}

std::optional<std::string> Deviation::as_channels(size_t axis) const {
  const auto layout = ChannelLayout::around(device_.shape(), axis);
  if (layout.outer * layout.inner < 4) return std::nullopt;
  std::vector<size_t> counts(layout.channels);
  layout.for_each_run([&](size_t channel, size_t offset) {
    for (size_t i = offset; i < offset + layout.inner; ++i)
      counts[channel] += is_unexplained(i) ? 1 : 0;
  });
  std::vector<std::string> named;
  size_t covered = 0;
  for (size_t channel = 0; channel < counts.size(); ++channel) {
    if (4 * counts[channel] < layout.outer * layout.inner) continue;
    covered += counts[channel];
    named.push_back(std::to_string(channel));
  }
  const size_t wrong = named.size();
  if (2 * wrong > layout.channels ||
      static_cast<double>(covered) < kMost * static_cast<double>(unexplained_))
    return {};
  constexpr size_t kListed = 6;
  if (wrong > kListed) named.resize(kListed);
  return std::format(
      "Only {} of its {} channels {} wrong ({}{}): check those weights, biases and scales.", wrong,
      layout.channels, wrong == 1 ? "is" : "are", join(named), wrong > kListed ? ", …" : "");
}

std::string Deviation::describe(std::optional<size_t> channel_axis) const {
  size_t lost = 0;
  for (size_t i = 0; i < actual_.size(); ++i) lost += std::isinf(error_at(i)) ? 1 : 0;
  if (lost > 0) return std::format("It gives NaN or infinity in {}.", counted(lost, "element"));
  if (const auto [least, most] = std::ranges::minmax(actual_);
      least == most && actual_.size() > 2) {
    return std::format("All of its values are {:.3g}.", least);
  }
  if (auto sentence = as_wraparound()) return *sentence;
  if (auto sentence = as_gain()) return *sentence;
  if (auto sentence = channel_axis ? as_channels(*channel_axis) : std::nullopt) return *sentence;
  constexpr double kUnrelated = 0.2;
  if (concordance(excerpt(replayed_), excerpt(device_)).overall < kUnrelated &&
      actual_.size() > 32) {
    return "Its values have nothing to do with what they should be: check its weights and layout.";
  }
  const double share = static_cast<double>(unexplained_) / static_cast<double>(actual_.size());
  const std::string amount =
      share < 0.001 ? counted(unexplained_, "element") : percent(share) + " of its elements";
  return std::format("It is off in {}, by up to {}.", amount,
                     grid_.step > 0
                         ? std::format("{:.0f} codes", largest_ * grid_.unit / grid_.step)
                         : std::format("{:.3g}", largest_ * grid_.unit));
}

}  // namespace quantscope::dumps
