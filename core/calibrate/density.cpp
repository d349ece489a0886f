#include "core/calibrate/density.h"

#include <cmath>

namespace quantscope::calibrate {
namespace {

constexpr size_t kCellsPerOctave = 48;
constexpr size_t kCells = 24 * kCellsPerOctave;

/// Magnitudes of one sign, in cells that narrow from `top` down. The last reaches 0.
class Magnitudes {
 public:
  explicit Magnitudes(double top) : edges_(kCells + 1), masses_(kCells) {
    for (size_t i = 0; i < kCells; ++i) {
      edges_[i] = i < kCellsPerOctave ? top * std::exp2(-static_cast<double>(i) / kCellsPerOctave)
                                      : edges_[i - kCellsPerOctave] / 2;
    }
  }

  void add(double from, double to, double mass) {
    // Neighbouring bins mostly lie in one cell.
    if (to > edges_[latest_] || to <= edges_[latest_ + 1]) {
      const double depth = std::log2(edges_[0] / to) * kCellsPerOctave;
      latest_ = static_cast<size_t>(std::clamp<double>(depth, 0, kCells - 1));
    }
    size_t cell = latest_;
    if (from >= edges_[cell + 1]) {
      masses_[cell] += mass;
      return;
    }
    for (; edges_[cell] > from; ++cell) {
      const double overlap = std::min(to, edges_[cell]) - std::max(from, edges_[cell + 1]);
      masses_[cell] += mass * std::max(overlap, 0.0) / (to - from);
    }
  }

  /// From the top down.
  std::vector<Density::Cell> cells() const {
    std::vector<Density::Cell> used;
    for (size_t i = 0; i < kCells; ++i) {
      if (masses_[i] > 0) used.push_back({edges_[i + 1], edges_[i], masses_[i]});
    }
    return used;
  }

 private:
  std::vector<double> edges_;
  std::vector<double> masses_;
  size_t latest_ = 0;  ///< the cell of the last bin's top
};

}  // namespace

Density::Density(std::span<const Part> parts) {
  for (const auto& [histogram, gain, weight, floor] : parts) {
    extent = {std::min(extent.min, gain * std::max<double>(histogram->lowest, floor)),
              std::max(extent.max, gain * histogram->highest)};
    zeros += weight * static_cast<double>(histogram->zeros);
  }
  Magnitudes negative(-extent.min);
  Magnitudes positive(extent.max);
  for (const Part& part : parts) {
    part.histogram->for_each_bin([&](double from, double to, uint64_t count) {
      const double low = std::abs(std::max(from, part.floor)) * part.gain;
      const double high = std::abs(std::max(to, part.floor)) * part.gain;
      if (high == 0) return;
      // A bin that is one value wide still needs a width to be spread over.
      (to < 0 ? negative : positive)
          .add(std::min(low, high * (1 - 1e-9)), high, part.weight * static_cast<double>(count));
    });
  }
  for (const auto& [from, to, mass] : negative.cells()) cells.push_back({-to, -from, mass});
  const std::vector<Cell> descending = positive.cells();
  cells.insert(cells.end(), descending.rbegin(), descending.rend());
}

double Density::quantile(double share) const {
  double total = zeros;
  for (const Cell& cell : cells) total += cell.mass;
  double left = share * total;
  bool past_zero = false;
  for (const auto& [from, to, mass] : cells) {
    if (to > 0 && !past_zero) {
      past_zero = true;
      left -= zeros;
      if (left < 0) return 0;
    }
    if (left <= mass) return from + (to - from) * left / mass;
    left -= mass;
  }
  return extent.max;
}

}  // namespace quantscope::calibrate
