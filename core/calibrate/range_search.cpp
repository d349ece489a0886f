// A range with the step s and the ends a and b costs, over the density of the values x,
//
//   Σ mass(x) · (min(s²/12, x²) + c · max(a − x, x − b, 0)²),
//
// where c is 1 for `mse` and kClippingCounts for `auto`. `kl` takes the Kullback–Leibler divergence
// between the clipped and the quantized histogram instead. The search moves the ends inwards in
// steps of 1/24 octave. The density's extent must be finite and hold 0.

#include "core/calibrate/range_search.h"

#include <cmath>
#include <functional>

#include "core/encodings/grid.h"

namespace quantscope::calibrate {
namespace {

/// Clipping errors have one sign and come in patches, so they add up where rounding errors cancel;
/// and new data reaches further than that seen.
constexpr double kClippingCounts = 8;

using Loss = std::function<double(const Encoding&)>;

double squared_error(const Density& density, const Encoding& encoding, Range relevant,
                     double clipping_counts) {
  const Range reach = reach_of(encoding);
  const double rounding = double{encoding.scales[0]} * encoding.scales[0] / 12;
  double sum = 0;
  for (const auto& [from, to, mass] : density.cells) {
    const double value = std::clamp((from + to) / 2, relevant.min, relevant.max);
    const double beyond = std::max({reach.min - value, value - reach.max, 0.0});
    // What rounds to 0 is off by no more than itself.
    sum += mass * (std::min(rounding, value * value) + clipping_counts * beyond * beyond);
  }
  return sum;
}

/// Between the values, clipped, and what is left of their histogram when all that share a code are
/// spread evenly over it.
class Divergence {
 public:
  Divergence(const Density& density, Range range)
      : start_(range.min), width_((range.max - range.min) / kBins), bins_(kBins) {
    for (const auto& [from, to, mass] : density.cells) {
      const size_t first = bin_of(from);
      const size_t last = bin_of(to);
      for (size_t bin = first; bin <= last; ++bin) {
        const double left = bin == first ? from : edge(bin);
        const double right = bin == last ? to : edge(bin + 1);
        bins_[bin] += mass * (right - left) / (to - from);
      }
    }
  }

  double operator()(const Encoding& encoding) const {
    const Range reach = reach_of(encoding);
    const size_t first = bin_of(reach.min);
    const size_t last = bin_of(reach.max);
    // With a code for each bin, any range would look perfect.
    if (encoding.scales[0] < width_ && last - first + 2 < kBins) return INFINITY;

    std::vector<double> clipped(bins_.size());
    for (size_t bin = 0; bin < kBins; ++bin) clipped[std::clamp(bin, first, last)] += bins_[bin];
    const std::vector<double> spread = spread_over_codes(first, last, encoding.scales[0]);
    double total = 0;
    double inside = 0;
    for (size_t bin = first; bin <= last; ++bin) {
      total += clipped[bin];
      inside += spread[bin];
    }
    double sum = 0;
    for (size_t bin = first; bin <= last; ++bin) {
      constexpr double kLeastShare = 1e-12;
      const double p = clipped[bin] / total;
      if (p > 0) sum += p * std::log(p / std::max(spread[bin] / inside, kLeastShare));
    }
    return sum;
  }

 private:
  static constexpr size_t kBins = 2048;

  double edge(size_t bin) const { return start_ + static_cast<double>(bin) * width_; }
  size_t bin_of(double value) const {
    return static_cast<size_t>(std::clamp<double>((value - start_) / width_, 0, kBins - 1));
  }

  /// Empty bins stay empty.
  std::vector<double> spread_over_codes(size_t first, size_t last, double scale) const {
    const auto code = [&](size_t bin) { return std::nearbyint((edge(bin) + width_ / 2) / scale); };
    std::vector<double> spread(kBins);
    for (size_t begin = first, end = first; begin <= last; begin = end) {
      double mass = 0;
      double used = 0;
      for (; end <= last && code(end) == code(begin); ++end) {
        mass += bins_[end];
        used += bins_[end] > 0 ? 1 : 0;
      }
      for (size_t bin = begin; bin < end; ++bin) spread[bin] = bins_[bin] > 0 ? mass / used : 0;
    }
    return spread;
  }

  double start_;
  double width_;
  std::vector<double> bins_;
};

/// Draws the ends in, each in turn, for as long as the loss may still fall.
Range narrowed(Range whole, const Grid& grid, const Loss& loss) {
  constexpr int kStepsPerOctave = 24;
  constexpr double kHopeless = 4;
  Range best = whole;
  double least = loss(encoding_for(best, grid));
  const auto scan = [&](const std::function<Range(double share)>& candidate) {
    for (int step = 0; step < 16 * kStepsPerOctave; ++step) {
      const Range range = candidate(std::exp2(-static_cast<double>(step) / kStepsPerOctave));
      const double value = loss(encoding_for(range, grid));
      if (value > kHopeless * least) return;
      if (value >= least) continue;
      least = value;
      best = range;
    }
  };
  scan([&](double share) { return Range{whole.min * share, whole.max * share}; });
  if (!grid.symmetric && whole.min < 0 && whole.max > 0) {
    scan([&](double share) { return Range{whole.min * share, best.max}; });
    scan([&](double share) { return Range{best.min, whole.max * share}; });
  }
  return best;
}

}  // namespace

Range choose_range(const Density& density, const RangeRule& rule, const Grid& grid,
                   Range relevant) {
  if (rule.method == Method::minmax || density.cells.empty()) return density.extent;
  const auto within = [&](Range range) {
    return Range{std::clamp(range.min, relevant.min, 0.0),
                 std::clamp(range.max, 0.0, relevant.max)};
  };
  const Range whole = within(density.extent);
  if (whole.min == whole.max) return density.extent;
  if (rule.method == Method::percentile) {
    const Range range =
        within({density.quantile(1 - rule.percentile), density.quantile(rule.percentile)});
    return range.min < range.max ? range : whole;
  }
  if (rule.method == Method::kl) return narrowed(whole, grid, Divergence(density, whole));
  const double clipping_counts = rule.method == Method::automatic ? kClippingCounts : 1;
  return narrowed(whole, grid, [&](const Encoding& encoding) {
    return squared_error(density, encoding, relevant, clipping_counts);
  });
}

}  // namespace quantscope::calibrate
