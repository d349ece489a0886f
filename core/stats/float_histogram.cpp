#include "core/stats/float_histogram.h"

#include <cmath>
#include <iterator>

#include "core/io/packer.h"
#include "core/stats/counting.h"
#include "core/stats/kernels.h"

namespace quantscope::inline stats {
namespace {

constexpr int32_t kInfinity = 0x7F80'0000;

}  // namespace

void FloatHistogram::cover(float low, float high) {
  const uint32_t old_top = top_key();
  lowest = std::min(lowest, low);
  highest = std::max(highest, high);
  counts.resize(lowest < 0 ? 2 * bins : bins);
  const size_t rise = top_key() - old_top;
  if (rise == 0) return;
  for (size_t first = 0; first < counts.size(); first += bins) {
    for (size_t depth = bins - 1; depth-- > 0;) {
      counts[first + std::min(depth + rise, bins - 1)] += counts[first + depth];
      counts[first + depth] = 0;
    }
  }
}

double FloatHistogram::add(std::span<const float> values) {
  const auto [most_positive, most_negative, sum] = survey(values);
  if (std::max(most_positive, most_negative) >= kInfinity) {
    std::vector<float> finite;
    std::ranges::copy_if(values, std::back_inserter(finite),
                         [](float x) { return std::isfinite(x); });
    non_finite += values.size() - finite.size();
    return add(finite);
  }
  cover(-std::bit_cast<float>(most_negative), std::bit_cast<float>(most_positive));
  zeros += count_magnitudes(values, top_key(), shift(), bins, counts);
  return sum;
}

void FloatHistogram::merge(FloatHistogram other) {
  Packer::require(mantissa_bits == other.mantissa_bits && bins == other.bins);
  cover(other.lowest, other.highest);
  other.cover(lowest, highest);
  for (size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  zeros += other.zeros;
  non_finite += other.non_finite;
}

void FloatHistogram::pack(Packer& packer) {
  packer(mantissa_bits, bins, lowest, highest, zeros, non_finite, counts);
  Packer::require(mantissa_bits >= 0 && mantissa_bits <= 23 && lowest <= 0 && highest >= 0 &&
                  bins > 0 && counts.size() == (lowest < 0 ? 2 : 1) * bins);
}

}  // namespace quantscope::inline stats
