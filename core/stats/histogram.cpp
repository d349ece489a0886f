#include "core/stats/histogram.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/io/packer.h"

namespace quantscope::inline stats {
namespace {

int64_t bin_of(float value, int exponent) {
  return static_cast<int64_t>(std::floor(std::ldexp(static_cast<double>(value), -exponent)));
}

}  // namespace

size_t HistogramPair::slot(Side side, int64_t bin) const {
  return static_cast<size_t>(side) * size() + (static_cast<size_t>(bin) & (size() - 1));
}

void HistogramPair::cover(Extent extent) {
  if (extent.empty() || (extent.min >= extent_.min && extent.max <= extent_.max)) return;
  const Extent old = extent_;
  extent_.include(extent);

  int exponent = exponent_;
  // Bins narrower than a float's own steps would say nothing, and their numbers would overflow.
  if (const float largest = std::max(-extent_.min, extent_.max); largest > 0) {
    exponent = std::max(exponent, std::ilogb(largest) + 1 - std::numeric_limits<float>::digits);
  }
  if (const double span = static_cast<double>(extent_.max) - extent_.min; span > 0) {
    exponent = std::max(exponent, std::ilogb(span / static_cast<double>(size())));
  }
  while (bin_of(extent_.max, exponent) - bin_of(extent_.min, exponent) >=
         static_cast<int64_t>(size())) {
    ++exponent;
  }
  if (exponent == exponent_) return;

  if (!old.empty()) {
    std::vector<uint64_t> merged(counts_.size());
    const int shift = std::min(exponent - exponent_, 63);
    const int64_t last = bin_of(old.max, exponent_);
    for (int64_t bin = bin_of(old.min, exponent_); bin <= last; ++bin) {
      for (const Side side : {Side::reference, Side::candidate}) {
        merged[slot(side, bin >> shift)] += counts_[slot(side, bin)];
      }
    }
    counts_ = std::move(merged);
  }
  exponent_ = exponent;
  per_unit_ = std::ldexp(1.0F, -exponent);
}

BinRing HistogramPair::ring(Side side) {
  return {per_unit_, std::span(counts_).subspan(slot(side, 0), size())};
}

Bins HistogramPair::bins(Side side) const {
  if (extent_.empty()) return {};
  const int64_t first = bin_of(extent_.min, exponent_);
  const int64_t last = bin_of(extent_.max, exponent_);
  Bins result{.start = std::ldexp(static_cast<double>(first), exponent_),
              .width = std::ldexp(1.0, exponent_)};
  for (int64_t bin = first; bin <= last; ++bin) result.counts.push_back(counts_[slot(side, bin)]);
  return result;
}

void HistogramPair::merge(HistogramPair other) {
  Packer::require(size() == other.size());
  cover(other.extent_);
  other.cover(extent_);
  for (size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
}

void HistogramPair::pack(Packer& packer) {
  Extent extent = extent_;
  std::vector<uint64_t> counts = counts_;
  packer(extent.min, extent.max, counts);
  Packer::require(counts.size() >= 4 && std::has_single_bit(counts.size()) &&
                  (extent.empty() || std::isfinite(double{extent.max} - extent.min)));
  // The bins follow from the extent.
  *this = HistogramPair(counts.size() / 2);
  cover(extent);
  counts_ = std::move(counts);
}

}  // namespace quantscope::inline stats
