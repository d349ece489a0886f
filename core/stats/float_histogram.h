#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/io/packer.h"

namespace quantscope::inline stats {

/// Counts values by their sign, exponent and first few mantissa bits, so that a bin's width is in
/// proportion to its values and no range need be known beforehand. It keeps a fixed number of bins
/// below the largest magnitude; the last takes all that is smaller. The result does not depend on
/// the order of the values.
struct FloatHistogram {
  int mantissa_bits = 4;
  size_t bins = 128;  ///< for each sign

  float lowest = 0;  ///< the extremes of the finite values and 0
  float highest = 0;
  uint64_t zeros = 0;
  uint64_t non_finite = 0;
  /// From the largest magnitude down: the positive values' bins, and then, if there are any, the
  /// negative values'.
  std::vector<uint64_t> counts;

  /// Returns the sum of the finite ones.
  double add(std::span<const float> values);
  void merge(FloatHistogram other);
  void pack(Packer& packer);

  /// Calls `visit(from, to, count)` for each bin in use, with `from` the end nearer to 0.
  template <typename Visit>
  void for_each_bin(Visit visit) const {
    const uint32_t top = top_key();
    for (size_t i = 0; i < counts.size(); ++i) {
      const auto depth = static_cast<uint32_t>(i % bins);
      if (counts[i] == 0 || depth > top) continue;
      const double sign = i < bins ? 1 : -1;
      const double from = depth + 1 == bins ? 0 : edge(top - depth);
      const double to = std::min(edge(top - depth + 1), i < bins ? highest : -lowest);
      visit(sign * std::min(from, to), sign * to, counts[i]);
    }
  }

  bool operator==(const FloatHistogram&) const = default;

 private:
  int shift() const { return 23 - mantissa_bits; }
  float edge(uint32_t key) const { return std::bit_cast<float>(key << shift()); }
  uint32_t top_key() const {
    return (std::bit_cast<uint32_t>(std::max(highest, -lowest)) & 0x7FFF'FFFFU) >> shift();
  }
  void cover(float low, float high);
};

}  // namespace quantscope::inline stats
