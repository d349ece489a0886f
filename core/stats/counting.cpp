// Bins are found a vector at a time, and counted one by one. What that costs is the wait of each
// increment for the last one of the same counter, so zeros are counted apart, and long runs spread
// each bin over several counters.

#include "core/stats/counting.h"

#include <hwy/cache_control.h>

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/stats/counting.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quantscope::inline stats::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBatch = 512;
using Floats = hn::CappedTag<float, kBatch>;
using Integers = hn::RebindToSigned<Floats>;

/// Hands `count` the bins of the values that are not 0, in batches. Returns how many are 0.
template <typename BinOf, typename Count>
HWY_INLINE size_t count_in_batches(std::span<const float> values, BinOf bin_of, Count count) {
  const Floats d;
  const Integers di;
  const size_t lanes = hn::Lanes(d);
  const auto store_nonzero = [&](auto x, int32_t* to) HWY_ATTR {
    return hn::CompressStore(bin_of(x), hn::Ne(hn::BitCast(di, hn::Abs(x)), hn::Zero(di)), di, to);
  };
  std::array<int32_t, kBatch> bins;
  size_t zeros = values.size();
  for (size_t i = 0; i < values.size();) {
    const size_t end = std::min(i + kBatch, values.size());
    int32_t* next = bins.data();
    for (; i + lanes <= end; i += lanes) next += store_nonzero(hn::LoadU(d, &values[i]), next);
    if (i < end) next += store_nonzero(hn::LoadN(d, &values[i], end - i), next);
    count(std::span<const int32_t>(bins.data(), next));
    zeros -= next - bins.data();
    i = end;
  }
  return zeros;
}

constexpr size_t kMostSpreadBins = 256;

/// Whether the values are enough to pay for clearing and adding up the counters.
bool is_worth_spreading(size_t values, size_t bins) {
  return bins <= kMostSpreadBins && values >= 3 * bins;
}

/// As `count_in_batches`, but calls `add(bin, count)` once for each of the bins from 0 on.
template <typename BinOf, typename Add>
HWY_INLINE size_t count_spread(std::span<const float> values, size_t bins, BinOf bin_of, Add add) {
  constexpr size_t kWays = 4;
  std::array<uint32_t, kWays * kMostSpreadBins> counters;
  std::fill_n(counters.begin(), kWays * bins, 0);
  const auto first_counter = [&](auto x) HWY_ATTR { return hn::ShiftLeft<2>(bin_of(x)); };
  const size_t zeros = count_in_batches(values, first_counter, [&](std::span<const int32_t> batch) {
    for (; batch.size() >= 2 * kWays; batch = batch.subspan(2 * kWays)) {
      for (size_t i = 0; i < 2 * kWays; ++i) ++counters[batch[i] + i % kWays];
    }
    for (const int32_t counter : batch) ++counters[counter];
  });
  for (size_t bin = 0; bin < bins; ++bin) {
    const uint32_t* own = &counters[kWays * bin];
    add(bin, std::accumulate(own, own + kWays, uint64_t{0}));
  }
  return zeros;
}

/// Returns how many values are 0.
template <typename BinOf>
HWY_INLINE size_t count_nonzero(std::span<const float> values, BinOf bin_of,
                                std::span<uint64_t> counts) {
  if (is_worth_spreading(values.size(), counts.size())) {
    return count_spread(values, counts.size(), bin_of,
                        [&](size_t bin, uint64_t count) { counts[bin] += count; });
  }
  return count_in_batches(values, bin_of, [&](std::span<const int32_t> batch) {
    for (const int32_t bin : batch) ++counts[bin];
  });
}

size_t count_magnitudes(std::span<const float> values, uint32_t top, int shift, size_t bins,
                        std::span<uint64_t> counts) {
  const Integers di;
  const auto bin_of = [&](auto x) HWY_ATTR {
    const auto side = hn::Set(di, static_cast<int32_t>(bins));
    const auto key = hn::ShiftRightSame(hn::BitCast(di, hn::Abs(x)), shift);
    const auto depth = hn::Min(hn::Sub(hn::Set(di, static_cast<int32_t>(top)), key),
                               hn::Sub(side, hn::Set(di, 1)));
    return hn::Add(depth, hn::And(hn::BroadcastSignBit(hn::BitCast(di, x)), side));
  };
  return count_nonzero(values, bin_of, counts);
}

HWY_INLINE hn::Vec<Integers> bins_of(hn::Vec<Floats> x, hn::Vec<Floats> per_unit) {
  const auto scaled = hn::Mul(x, per_unit);
  // A negative value stays below bin 0 even if the product underflows.
  return hn::FloorInt(hn::IfNegativeThenElse(x, hn::Min(scaled, hn::Set(Floats(), -1.0F)), scaled));
}

HWY_INLINE hn::Vec<Integers> wrapped(hn::Vec<Integers> bins, const BinRing& ring) {
  return hn::And(bins, hn::Set(Integers(), static_cast<int32_t>(ring.counts.size() - 1)));
}

HWY_INLINE hn::Vec<Integers> slots_of(hn::Vec<Floats> x, const BinRing& ring) {
  return wrapped(bins_of(x, hn::Set(Floats(), ring.per_unit)), ring);
}

/// Each value takes one increment, as a coarse bin is the sum of some fine ones.
size_t count_fine_bins(std::span<const float> values, int32_t first, size_t bins, BinRing fine,
                       BinRing coarse) {
  const int shift = std::min(std::ilogb(fine.per_unit) - std::ilogb(coarse.per_unit), 31);
  const auto from_first = [&](auto x) HWY_ATTR {
    return hn::Sub(bins_of(x, hn::Set(Floats(), fine.per_unit)), hn::Set(Integers(), first));
  };
  return count_spread(values, bins, from_first, [&](size_t offset, uint64_t count) {
    const int32_t bin = first + static_cast<int32_t>(offset);
    fine.counts[bin & (fine.counts.size() - 1)] += count;
    coarse.counts[(bin >> shift) & (coarse.counts.size() - 1)] += count;
  });
}

size_t count_in_each_ring(std::span<const float> values, BinRing first, BinRing second) {
  const auto both_slots = [&](auto x) HWY_ATTR {
    return hn::Or(slots_of(x, first), hn::ShiftLeft<16>(slots_of(x, second)));
  };
  return count_in_batches(values, both_slots, [&](std::span<const int32_t> batch) {
    for (const uint32_t both : batch) {
      ++first.counts[both & 0xffff];
      ++second.counts[both >> 16];
    }
  });
}

void count_bins(std::span<const float> values, Extent extent, BinRing fine, BinRing coarse) {
  if (values.empty()) return;
  if (fine.per_unit < coarse.per_unit) std::swap(fine, coarse);
  const auto bin_of = [&](float value) HWY_ATTR {
    return hn::GetLane(bins_of(hn::Set(Floats(), value), hn::Set(Floats(), fine.per_unit)));
  };
  const int32_t first = bin_of(extent.min);
  const auto bins = static_cast<size_t>(int64_t{bin_of(extent.max)} - first + 1);
  const size_t zeros = is_worth_spreading(values.size(), bins)
                           ? count_fine_bins(values, first, bins, fine, coarse)
                           : count_in_each_ring(values, fine, coarse);
  fine.counts[0] += zeros;
  coarse.counts[0] += zeros;
}

/// All channels' counters together outgrow any cache.
HWY_INLINE void prefetch(std::span<const uint64_t> counts) {
  constexpr size_t kPerLine = 8;
  for (size_t i = 0; i < counts.size(); i += kPerLine) hwy::Prefetch(&counts[i]);
}

void count_columns(std::span<const float> values, BinRing all, std::span<const BinRing> columns) {
  const size_t zeros =
      count_nonzero(values, [&](auto x) HWY_ATTR { return slots_of(x, all); }, all.counts);
  all.counts[0] += zeros;

  // Neighbours are of different columns here, and seldom wait for each other.
  const Floats d;
  constexpr size_t kLanes = hn::MaxLanes(Floats());
  for (size_t first = 0; first < columns.size(); first += hn::Lanes(d)) {
    const size_t width = std::min(hn::Lanes(d), columns.size() - first);
    std::array<float, kLanes> per_unit{};
    std::array<uint64_t*, kLanes> counts;
    for (size_t i = 0; i < width; ++i) {
      per_unit[i] = columns[first + i].per_unit;
      counts[i] = columns[first + i].counts.data();
      if (first + width + i < columns.size()) prefetch(columns[first + width + i].counts);
    }
    std::array<int32_t, kBatch> slots;
    for (size_t at = first; at < values.size();) {
      size_t filled = 0;
      for (; at < values.size() && filled < kBatch; at += columns.size(), filled += hn::Lanes(d)) {
        const auto bins = bins_of(hn::LoadN(d, &values[at], width), hn::LoadU(d, per_unit.data()));
        hn::StoreU(wrapped(bins, columns[0]), Integers(), &slots[filled]);
      }
      for (size_t row = 0; row < filled; row += hn::Lanes(d)) {
        for (size_t i = 0; i < width; ++i) ++counts[i][slots[row + i]];
      }
    }
  }
}

void mark_each(std::span<const uint8_t> codes, std::span<uint8_t, 32> seen) {
  for (const uint8_t code : codes) mark_code(code, seen.data());
}

// After a few samples, hardly any vector holds a code that is new.
void mark_codes(std::span<const uint8_t> codes, std::span<uint8_t, 32> seen) {
#if HWY_TARGET == HWY_SCALAR
  mark_each(codes, seen);
#else
  const hn::ScalableTag<uint8_t> d;
  const auto bits = hn::Dup128VecFromValues(d, 1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0);
  for (size_t i = 0; i < codes.size(); i += hn::Lanes(d)) {
    const size_t count = std::min(hn::Lanes(d), codes.size() - i);
    const auto x = hn::LoadNOr(hn::Set(d, codes[i]), d, &codes[i], count);
    const auto place = hn::And(hn::ShiftRight<3>(x), hn::Set(d, 15));
    const auto byte = hn::IfThenElse(hn::TestBit(x, hn::Set(d, 128)),
                                     hn::TableLookupBytes(hn::LoadDup128(d, &seen[16]), place),
                                     hn::TableLookupBytes(hn::LoadDup128(d, seen.data()), place));
    const auto bit = hn::TableLookupBytes(bits, hn::And(x, hn::Set(d, 7)));
    if (!hn::AllTrue(d, hn::TestBit(byte, bit))) mark_each(codes.subspan(i, count), seen);
  }
#endif
}

}  // namespace
}  // namespace quantscope::inline stats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quantscope::inline stats {

HWY_EXPORT(count_magnitudes);
HWY_EXPORT(count_bins);
HWY_EXPORT(count_columns);
HWY_EXPORT(mark_codes);

size_t count_magnitudes(std::span<const float> values, uint32_t top, int shift, size_t bins,
                        std::span<uint64_t> counts) {
  return HWY_DYNAMIC_DISPATCH(count_magnitudes)(values, top, shift, bins, counts);
}

void count_bins(std::span<const float> values, Extent extent, BinRing first, BinRing second) {
  HWY_DYNAMIC_DISPATCH(count_bins)(values, extent, first, second);
}

void count_columns(std::span<const float> values, BinRing all, std::span<const BinRing> columns) {
  HWY_DYNAMIC_DISPATCH(count_columns)(values, all, columns);
}

void mark_codes(std::span<const uint8_t> codes, std::span<uint8_t, 32> seen) {
  HWY_DYNAMIC_DISPATCH(mark_codes)(codes, seen);
}

}  // namespace quantscope::inline stats
#endif
