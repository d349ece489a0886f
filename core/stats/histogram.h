#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/stats/counting.h"

namespace quantscope::inline stats {

/// Counts of both sides' values in shared bins, made in one pass with no range known beforehand.
///
/// Bins are the narrowest multiples of a power of two that cover all values so far. When the range
/// grows, neighbours merge exactly, so the result does not depend on the order of the values.
class HistogramPair {
 public:
  /// `bins` is a power of two, at least 2. More than half of them end up in use.
  explicit HistogramPair(size_t bins = 2) : counts_(2 * bins) {}

  /// Call before counting values within `extent`.
  void cover(Extent extent);
  BinRing ring(Side side);
  void merge(HistogramPair other);
  void pack(Packer& packer);

  /// From the bin of the least value to that of the greatest.
  Bins bins(Side side) const;

 private:
  size_t size() const { return counts_.size() / 2; }
  size_t slot(Side side, int64_t bin) const;

  /// So that a float can hold the reciprocal of the width.
  static constexpr int kLeastExponent = -120;

  Extent extent_;
  int exponent_ = kLeastExponent;  ///< a bin is 2^exponent wide
  float per_unit_ = 0x1p120F;
  std::vector<uint64_t> counts_;
};

}  // namespace quantscope::inline stats
