#include "core/stats/kernels.h"

#include <array>
#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/stats/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quantscope::inline stats::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr size_t kCacheLine = 64 / sizeof(float);
/// Below this, squares lose digits to underflow in a float.
constexpr float kSmallestSquarable = 1e-15F;

/// Calls `add_rows(add)`, which hands `add` up to `kMostTerms` pairs of vectors with zeros in idle
/// lanes, and with values in them that extend nothing. Returns `finish` of the lanes' sums.
template <typename AddRows, typename Finish>
HWY_INLINE auto sum_lanes(AddRows add_rows, Finish finish) {
  const Floats d;
  Vector reference_energy = hn::Zero(d);
  Vector candidate_energy = hn::Zero(d);
  Vector product = hn::Zero(d);
  Vector error_energy = hn::Zero(d);
  Vector error = hn::Zero(d);
  Vector abs_error = hn::Zero(d);
  Vector max_abs_error = hn::Zero(d);
  Vector reference_min = hn::Inf(d);
  Vector reference_max = hn::Neg(hn::Inf(d));
  Vector candidate_min = reference_min;
  Vector candidate_max = reference_max;
  add_rows([&](Vector r, Vector c, Vector r_inside, Vector c_inside) HWY_ATTR {
    const Vector difference = hn::Sub(c, r);
    reference_energy = hn::MulAdd(r, r, reference_energy);
    candidate_energy = hn::MulAdd(c, c, candidate_energy);
    product = hn::MulAdd(r, c, product);
    error_energy = hn::MulAdd(difference, difference, error_energy);
    error = hn::Add(error, difference);
    abs_error = hn::Add(abs_error, hn::Abs(difference));
    max_abs_error = hn::Max(max_abs_error, hn::Abs(difference));
    reference_min = hn::Min(reference_min, r_inside);
    reference_max = hn::Max(reference_max, r_inside);
    candidate_min = hn::Min(candidate_min, c_inside);
    candidate_max = hn::Max(candidate_max, c_inside);
  });
  return finish(reference_energy, candidate_energy, product, error_energy, error, abs_error,
                max_abs_error, reference_min, reference_max, candidate_min, candidate_max);
}

ErrorSums sum_block(const float* reference, const float* candidate, size_t count) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  const auto add_all = [&](auto add) HWY_ATTR {
    size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      const Vector r = hn::LoadU(d, reference + i);
      const Vector c = hn::LoadU(d, candidate + i);
      add(r, c, r, c);
    }
    if (const size_t rest = count - i; rest > 0) {
      add(hn::LoadN(d, reference + i, rest), hn::LoadN(d, candidate + i, rest),
          hn::LoadNOr(hn::Set(d, reference[0]), d, reference + i, rest),
          hn::LoadNOr(hn::Set(d, candidate[0]), d, candidate + i, rest));
    }
  };
  return sum_lanes(
      add_all, [&](Vector rr, Vector cc, Vector rc, Vector ee, Vector e, Vector abs_e, Vector max_e,
                   Vector r_min, Vector r_max, Vector c_min, Vector c_max) HWY_ATTR {
        return ErrorSums{.reference_energy = hn::ReduceSum(d, rr),
                         .candidate_energy = hn::ReduceSum(d, cc),
                         .product = hn::ReduceSum(d, rc),
                         .error_energy = hn::ReduceSum(d, ee),
                         .error = hn::ReduceSum(d, e),
                         .abs_error = hn::ReduceSum(d, abs_e),
                         .max_abs_error = hn::ReduceMax(d, max_e),
                         .reference = {hn::ReduceMin(d, r_min), hn::ReduceMax(d, r_max)},
                         .candidate = {hn::ReduceMin(d, c_min), hn::ReduceMax(d, c_max)},
                         .elements = count};
      });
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
  const size_t block = kMostTerms * hn::Lanes(Floats());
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

void sum_column_errors(const float* reference, const float* candidate, size_t rows,
                       std::span<ErrorSums> columns) {
  const Floats d;
  const size_t stride = columns.size();
  for (size_t first = 0; first < stride; first += hn::Lanes(d)) {
    const size_t width = std::min(hn::Lanes(d), stride - first);
    const auto add_rows = [&](auto add) HWY_ATTR {
      // No processor foresees a walk down so many rows.
      const size_t ahead = first + 2 * kCacheLine < stride ? 2 * kCacheLine : 0;
      for (size_t at = first; at < rows * stride; at += stride) {
        hwy::Prefetch(reference + at + ahead);
        hwy::Prefetch(candidate + at + ahead);
        const Vector r = hn::LoadN(d, reference + at, width);
        const Vector c = hn::LoadN(d, candidate + at, width);
        add(r, c, r, c);
      }
    };
    const auto figures = sum_lanes(add_rows, [&](auto... vectors) HWY_ATTR {
      std::array<std::array<float, hn::MaxLanes(Floats())>, sizeof...(vectors)> stored;
      auto next = stored.begin();
      (hn::StoreU(vectors, d, (next++)->data()), ...);
      return stored;
    });
    const auto& [rr, cc, rc, ee, e, abs_e, max_e, r_min, r_max, c_min, c_max] = figures;
    for (size_t i = 0; i < width; ++i) {
      ErrorSums& sums = columns[first + i];
      sums = {rr[i],
              cc[i],
              rc[i],
              ee[i],
              e[i],
              abs_e[i],
              max_e[i],
              {r_min[i], r_max[i]},
              {c_min[i], c_max[i]},
              rows};
      if (floats_sufficed(sums)) continue;
      sums = {};
      for (size_t at = first + i; at < rows * stride; at += stride)
        sums.add(reference[at], candidate[at]);
    }
  }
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

template <typename Code>
void decode(const Code* codes, size_t count, float zero_point, float scale, float* values) {
  const Floats d;
  const hn::Rebind<Code, Floats> narrow;
  const auto value_of = [&](auto some) HWY_ATTR {
    const Vector code = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<Floats>(), some));
    return hn::Mul(hn::Sub(code, hn::Set(d, zero_point)), hn::Set(d, scale));
  };
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    hn::StoreU(value_of(hn::LoadU(narrow, codes + i)), d, values + i);
  hn::StoreN(value_of(hn::LoadN(narrow, codes + i, count - i)), d, values + i, count - i);
}

void decode_bytes(std::span<const uint8_t> codes, bool is_signed, float zero_point, float scale,
                  float* values) {
  const auto* as_signed = reinterpret_cast<const int8_t*>(codes.data());
  is_signed ? decode(as_signed, codes.size(), zero_point, scale, values)
            : decode(codes.data(), codes.size(), zero_point, scale, values);
}

Survey survey(const float* values, size_t count) {
  const Floats d;
  const hn::RebindToSigned<Floats> di;
  auto positive = hn::Zero(di);
  auto negative = hn::Zero(di);
  double sum = 0;
  for (size_t i = 0; i < count;) {
    const size_t start = i;
    const size_t end = std::min(i + kMostTerms * hn::Lanes(d), count);
    Vector of_block = hn::Zero(d);
    // Magnitudes order as their bits do, NaN included.
    const auto add = [&](Vector x) HWY_ATTR {
      positive = hn::Max(positive, hn::BitCast(di, x));
      negative = hn::Max(negative, hn::Xor(hn::BitCast(di, x), hn::SignBit(di)));
      of_block = hn::Add(of_block, x);
    };
    for (; i + hn::Lanes(d) <= end; i += hn::Lanes(d)) add(hn::LoadU(d, values + i));
    if (i < end) add(hn::LoadN(d, values + i, end - i));
    i = end;
    const float quick = hn::ReduceSum(d, of_block);
    sum += std::isfinite(quick) ? quick : std::accumulate(values + start, values + end, 0.0);
  }
  return {hn::ReduceMax(di, positive), hn::ReduceMax(di, negative), sum};
}

}  // namespace
}  // namespace quantscope::inline stats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quantscope::inline stats {

HWY_EXPORT(sum_errors);
HWY_EXPORT(count_outside);
HWY_EXPORT(count_close);
HWY_EXPORT(sum_column_errors);
HWY_EXPORT(decode_bytes);
HWY_EXPORT(survey);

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

void sum_column_errors(std::span<const float> reference, std::span<const float> candidate,
                       std::span<ErrorSums> columns) {
  HWY_DYNAMIC_DISPATCH(sum_column_errors)(reference.data(), candidate.data(),
                                          reference.size() / columns.size(), columns);
}

void decode_bytes(std::span<const uint8_t> codes, bool is_signed, float zero_point, float scale,
                  float* values) {
  HWY_DYNAMIC_DISPATCH(decode_bytes)(codes, is_signed, zero_point, scale, values);
}

Survey survey(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(survey)(values.data(), values.size());
}

}  // namespace quantscope::inline stats
#endif
