#include "core/stats/kernels.h"

#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/stats/kernels.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quantscope::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

/// Few enough terms per lane for a float sum to keep six digits.
constexpr size_t kVectorsPerBlock = 128;
/// Below this, squares lose digits to underflow in a float.
constexpr float kSmallestSquarable = 1e-15F;

ErrorSums sum_block(const float* reference, const float* candidate, size_t count) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  Vector reference_energy = hn::Zero(d);
  Vector candidate_energy = hn::Zero(d);
  Vector product = hn::Zero(d);
  Vector error_energy = hn::Zero(d);
  Vector error = hn::Zero(d);
  Vector abs_error = hn::Zero(d);
  Vector max_abs_error = hn::Zero(d);
  const Vector first_reference = hn::Set(d, reference[0]);
  const Vector first_candidate = hn::Set(d, candidate[0]);
  Vector reference_min = first_reference;
  Vector reference_max = first_reference;
  Vector candidate_min = first_candidate;
  Vector candidate_max = first_candidate;

  const auto sum = [&](Vector r, Vector c) HWY_ATTR {
    const Vector difference = hn::Sub(c, r);
    reference_energy = hn::MulAdd(r, r, reference_energy);
    candidate_energy = hn::MulAdd(c, c, candidate_energy);
    product = hn::MulAdd(r, c, product);
    error_energy = hn::MulAdd(difference, difference, error_energy);
    error = hn::Add(error, difference);
    abs_error = hn::Add(abs_error, hn::Abs(difference));
    max_abs_error = hn::Max(max_abs_error, hn::Abs(difference));
  };
  const auto extend = [&](Vector r, Vector c) HWY_ATTR {
    reference_min = hn::Min(reference_min, r);
    reference_max = hn::Max(reference_max, r);
    candidate_min = hn::Min(candidate_min, c);
    candidate_max = hn::Max(candidate_max, c);
  };

  size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const Vector r = hn::LoadU(d, reference + i);
    const Vector c = hn::LoadU(d, candidate + i);
    sum(r, c);
    extend(r, c);
  }
  if (const size_t rest = count - i; rest > 0) {
    sum(hn::LoadN(d, reference + i, rest), hn::LoadN(d, candidate + i, rest));
    extend(hn::LoadNOr(first_reference, d, reference + i, rest),
           hn::LoadNOr(first_candidate, d, candidate + i, rest));
  }
  return {.reference_energy = hn::ReduceSum(d, reference_energy),
          .candidate_energy = hn::ReduceSum(d, candidate_energy),
          .product = hn::ReduceSum(d, product),
          .error_energy = hn::ReduceSum(d, error_energy),
          .error = hn::ReduceSum(d, error),
          .abs_error = hn::ReduceSum(d, abs_error),
          .max_abs_error = hn::ReduceMax(d, max_abs_error),
          .reference = {hn::ReduceMin(d, reference_min), hn::ReduceMax(d, reference_max)},
          .candidate = {hn::ReduceMin(d, candidate_min), hn::ReduceMax(d, candidate_max)},
          .elements = count};
}

/// False after a non-finite value, an overflow or an underflow.
bool floats_sufficed(const ErrorSums& sums) {
  const auto underflows = [](double largest) {
    return largest > 0 && largest < kSmallestSquarable;
  };
  return std::isfinite(sums.reference_energy + sums.candidate_energy + sums.error_energy) &&
         !underflows(std::max(-sums.reference.min, sums.reference.max)) &&
         !underflows(std::max(-sums.candidate.min, sums.candidate.max)) &&
         !underflows(sums.max_abs_error);
}

ErrorSums sum_errors(const float* reference, const float* candidate, size_t count) {
  const size_t block = kVectorsPerBlock * hn::Lanes(Floats());
  ErrorSums total;
  for (size_t start = 0; start < count; start += block) {
    const size_t size = std::min(block, count - start);
    const ErrorSums sums = sum_block(reference + start, candidate + start, size);
    if (floats_sufficed(sums)) {
      total.merge(sums);
    } else {
      for (size_t i = start; i < start + size; ++i) total.add(reference[i], candidate[i]);
    }
  }
  return total;
}

size_t count_outside(const float* values, size_t count, Extent limits) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  const Vector min = hn::Set(d, limits.min);
  const Vector max = hn::Set(d, limits.max);
  const auto outside = [&](Vector x) HWY_ATTR {
    return hn::CountTrue(d, hn::Or(hn::Lt(x, min), hn::Gt(x, max)));
  };
  size_t total = 0;
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) total += outside(hn::LoadU(d, values + i));
  return total + outside(hn::LoadNOr(min, d, values + i, count - i));
}

size_t count_close(const float* reference, const float* candidate, size_t count, float limit) {
  const Floats d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const Vector gap = hn::AbsDiff(hn::LoadU(d, reference + i), hn::LoadU(d, candidate + i));
    if (!hn::AllTrue(d, hn::Le(gap, hn::Set(d, limit)))) break;
  }
  while (i < count && std::abs(candidate[i] - reference[i]) <= limit) ++i;
  return i;
}

void transpose_tile(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
                    size_t to_stride) {
  size_t done = 0;  // rows
#if HWY_TARGET != HWY_SCALAR
  const hn::Full128<float> d;
  for (; columns % 4 == 0 && done + 4 <= rows; done += 4) {
    for (size_t column = 0; column < columns; column += 4) {
      const auto row = [&](size_t i) HWY_ATTR {
        return hn::LoadU(d, from + (done + i) * from_stride + column);
      };
      const auto put = [&](size_t i, auto values) HWY_ATTR {
        hn::StoreU(values, d, to + (column + i) * to_stride + done);
      };
      const auto even_low = hn::InterleaveLower(d, row(0), row(2));
      const auto odd_low = hn::InterleaveLower(d, row(1), row(3));
      const auto even_high = hn::InterleaveUpper(d, row(0), row(2));
      const auto odd_high = hn::InterleaveUpper(d, row(1), row(3));
      put(0, hn::InterleaveLower(d, even_low, odd_low));
      put(1, hn::InterleaveUpper(d, even_low, odd_low));
      put(2, hn::InterleaveLower(d, even_high, odd_high));
      put(3, hn::InterleaveUpper(d, even_high, odd_high));
    }
  }
#endif
  for (; done < rows; ++done) {
    for (size_t column = 0; column < columns; ++column)
      to[column * to_stride + done] = from[done * from_stride + column];
  }
}

size_t count_magnitudes(const float* values, size_t count, uint32_t top, int shift, size_t bins,
                        uint64_t* counts) {
  constexpr size_t kBatch = 512;
  const hn::CappedTag<float, kBatch> d;
  const hn::RebindToSigned<decltype(d)> di;
  const size_t lanes = hn::Lanes(d);
  const auto side = hn::Set(di, static_cast<int32_t>(bins));
  // As in count_bins, zeros would all wait for one counter.
  const auto store_nonzero = [&](auto x, int32_t* to) HWY_ATTR {
    const auto magnitude = hn::BitCast(di, hn::Abs(x));
    const auto depth = hn::Min(
        hn::Sub(hn::Set(di, static_cast<int32_t>(top)), hn::ShiftRightSame(magnitude, shift)),
        hn::Sub(side, hn::Set(di, 1)));
    const auto bin = hn::Add(depth, hn::And(hn::BroadcastSignBit(hn::BitCast(di, x)), side));
    return hn::CompressStore(bin, hn::Ne(magnitude, hn::Zero(di)), di, to);
  };

  std::array<int32_t, kBatch> batch;
  size_t zeros = count;
  for (size_t i = 0; i < count;) {
    const size_t end = std::min(i + kBatch, count);
    int32_t* next = batch.data();
    for (; i + lanes <= end; i += lanes) next += store_nonzero(hn::LoadU(d, values + i), next);
    if (i < end) next += store_nonzero(hn::LoadN(d, values + i, end - i), next);
    for (const int32_t bin : std::span(batch.data(), next)) ++counts[bin];
    zeros -= next - batch.data();
    i = end;
  }
  return zeros;
}

MagnitudeBits largest_magnitudes(const float* values, size_t count) {
  const Floats d;
  const hn::RebindToSigned<Floats> di;
  auto positive = hn::Zero(di);
  auto negative = hn::Zero(di);
  // Magnitudes order as their bits do, NaN included.
  const auto extend = [&](Vector x) HWY_ATTR {
    positive = hn::Max(positive, hn::BitCast(di, x));
    negative = hn::Max(negative, hn::Xor(hn::BitCast(di, x), hn::SignBit(di)));
  };
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) extend(hn::LoadU(d, values + i));
  extend(hn::LoadN(d, values + i, count - i));
  return {hn::ReduceMax(di, positive), hn::ReduceMax(di, negative)};
}

void count_bins(const float* values, size_t count, BinRing first, BinRing second) {
  constexpr size_t kBatch = 512;
  const hn::CappedTag<float, kBatch> d;
  const hn::RebindToSigned<decltype(d)> di;
  const size_t lanes = hn::Lanes(d);
  const auto bins_of = [&](auto x, const BinRing& ring) HWY_ATTR {
    const auto scaled = hn::Mul(x, hn::Set(d, ring.per_unit));
    // A negative value stays below bin 0 even if the product underflows.
    const auto place = hn::IfNegativeThenElse(x, hn::Min(scaled, hn::Set(d, -1.0F)), scaled);
    return hn::And(hn::FloorInt(place), hn::Set(di, static_cast<int32_t>(ring.counts.size() - 1)));
  };
  // After a Relu, half of all values are zero. They are left out here and counted at once.
  const auto store_nonzero = [&](auto x, int32_t* to) HWY_ATTR {
    const auto both = hn::Or(bins_of(x, first), hn::ShiftLeft<16>(bins_of(x, second)));
    return hn::CompressStore(both, hn::RebindMask(di, hn::Ne(x, hn::Zero(d))), di, to);
  };

  std::array<int32_t, kBatch> bins;  // the first ring's in the low half, the second's in the high
  size_t zeros = count;
  for (size_t i = 0; i < count;) {
    const size_t end = std::min(i + kBatch, count);
    int32_t* next = bins.data();
    for (; i + lanes <= end; i += lanes) next += store_nonzero(hn::LoadU(d, values + i), next);
    if (i < end) next += store_nonzero(hn::LoadN(d, values + i, end - i), next);
    for (const uint32_t both : std::span(bins.data(), next)) {
      ++first.counts[both & 0xffff];
      ++second.counts[both >> 16];
    }
    zeros -= next - bins.data();
    i = end;
  }
  first.counts[0] += zeros;
  second.counts[0] += zeros;
}

}  // namespace
}  // namespace quantscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quantscope {

HWY_EXPORT(sum_errors);
HWY_EXPORT(count_outside);
HWY_EXPORT(count_close);
HWY_EXPORT(transpose_tile);
HWY_EXPORT(count_magnitudes);
HWY_EXPORT(largest_magnitudes);
HWY_EXPORT(count_bins);

ErrorSums sum_errors(std::span<const float> reference, std::span<const float> candidate) {
  return HWY_DYNAMIC_DISPATCH(sum_errors)(reference.data(), candidate.data(), reference.size());
}

size_t count_outside(std::span<const float> values, Extent limits) {
  return HWY_DYNAMIC_DISPATCH(count_outside)(values.data(), values.size(), limits);
}

size_t count_close(std::span<const float> reference, std::span<const float> candidate,
                   float limit) {
  return HWY_DYNAMIC_DISPATCH(count_close)(reference.data(), candidate.data(), reference.size(),
                                           limit);
}

void transpose_tile(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
                    size_t to_stride) {
  HWY_DYNAMIC_DISPATCH(transpose_tile)(from, from_stride, rows, columns, to, to_stride);
}

size_t count_magnitudes(std::span<const float> values, uint32_t top, int shift, size_t bins,
                        uint64_t* counts) {
  return HWY_DYNAMIC_DISPATCH(count_magnitudes)(values.data(), values.size(), top, shift, bins,
                                                counts);
}

MagnitudeBits largest_magnitudes(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(largest_magnitudes)(values.data(), values.size());
}

void count_bins(std::span<const float> values, BinRing first, BinRing second) {
  HWY_DYNAMIC_DISPATCH(count_bins)(values.data(), values.size(), first, second);
}

}  // namespace quantscope
#endif
