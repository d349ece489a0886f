#include "core/kernels/loops.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/kernels/codes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/loops.cpp"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace quantscope::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, kLanes>;

/// Adding it to a smaller number and taking it off again rounds that to even.
constexpr double kRounder = 0x1.8p52;
/// Beyond it, a sum saturates any code whatever happens to it.
constexpr double kLargestSum = 0x1p50;

/// As a cast does for a whole number below 2^51, but AVX2 has no vector instruction for the cast.
int64_t to_integer(double whole) {
  return std::bit_cast<int64_t>(whole + kRounder) - std::bit_cast<int64_t>(kRounder);
}

template <typename Code>
void requantize_by_float(const OutputStage stage, std::span<const double> sums,
                         Code* HWY_RESTRICT to) {
  // What an overflow takes off a sum.
  const double period = std::ldexp(1.0, static_cast<int>(64 - stage.lost_bits));
  const double per_period = 1 / period;
  const double lowest = stage.lowest - stage.zero_point;
  const double highest = stage.highest - stage.zero_point;
  for (size_t i = 0; i < sums.size(); ++i) {
    const double sum = sums[i] + stage.bias;
    const double wrapped = sum - ((sum + 0.5) * per_period + kRounder - kRounder) * period;
    const double code = wrapped * stage.ratio + stage.before_rounding + kRounder - kRounder;
    const double at_least = code < lowest ? lowest : code;
    to[i] = static_cast<Code>(static_cast<int32_t>(at_least > highest ? highest : at_least) +
                              stage.zero_point);
  }
}

template <typename Code>
void requantize_by_fraction(const OutputStage stage, std::span<const double> sums,
                            Code* HWY_RESTRICT to) {
  const auto bias = static_cast<int64_t>(std::clamp(stage.bias, -kLargestSum, kLargestSum));
  for (size_t i = 0; i < sums.size(); ++i) {
    const int64_t sum = ((to_integer(sums[i]) + bias) << stage.lost_bits) >> stage.lost_bits;
    const int64_t code =
        stage.rescaler(sum * (sum < 0 ? stage.negative_factor : stage.positive_factor));
    to[i] = static_cast<Code>(
        std::clamp<int64_t>(code + stage.zero_point, stage.lowest, stage.highest));
  }
}

/// Signed and unsigned codes have the same low bits.
template <typename Code>
void requantize_to(const OutputStage& stage, std::span<const double> sums, Code* to) {
  stage.is_float ? requantize_by_float(stage, sums, to) : requantize_by_fraction(stage, sums, to);
}

template <typename Code>
void read_lanes_of(const Code* HWY_RESTRICT codes, size_t count, int32_t zero_point,
                   std::span<Lanes> places) {
  const size_t size = places.size();
  std::array<const Code*, kLanes> channels{};
  for (size_t lane = 0; lane < kLanes; ++lane)
    channels[lane] = codes + std::min(lane, count - 1) * size;
  double* HWY_RESTRICT to = places.front().data();
  for (size_t i = 0; i < size; ++i) {
    for (size_t lane = 0; lane < kLanes; ++lane)
      to[i * kLanes + lane] = channels[lane][i] - zero_point;
  }
}

}  // namespace

void requantize(const OutputStage& stage, std::span<const double> sums, Tensor& codes,
                size_t offset) {
  if (bits_of(codes.type()) == 8) {
    requantize_to(stage, sums, codes.writable<uint8_t>().data() + offset);
  } else {
    requantize_to(stage, sums, codes.writable<uint16_t>().data() + offset);
  }
}

void read_lanes(const Tensor& codes, size_t first, size_t count, int32_t zero_point,
                std::span<Lanes> places) {
  if (places.empty()) return;
  with_codes(codes, [&](auto all) HWY_ATTR {
    read_lanes_of(all.data() + first * places.size(), count, zero_point, places);
  });
}

void slide_sum(std::span<const SlidingWindow::Run> runs, const Lanes* input, const Lanes* kernel,
               Lanes* places) {
  const Doubles d;
  for (const SlidingWindow::Run run : runs) {
    for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
      const auto weights = hn::LoadU(d, &kernel[run.element][lane]);
      for (size_t i = 0; i < run.count; ++i) {
        double* sums = &places[run.place + i][lane];
        const auto values = hn::LoadU(d, &input[run.first + i * run.step][lane]);
        hn::StoreU(hn::MulAdd(values, weights, hn::LoadU(d, sums)), d, sums);
      }
    }
  }
}

void slide_max(std::span<const SlidingWindow::Run> runs, const Lanes* input, Lanes* places) {
  const Doubles d;
  for (const SlidingWindow::Run run : runs) {
    for (size_t i = 0; i < run.count; ++i) {
      for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
        double* largest = &places[run.place + i][lane];
        const auto values = hn::LoadU(d, &input[run.first + i * run.step][lane]);
        hn::StoreU(hn::Max(values, hn::LoadU(d, largest)), d, largest);
      }
    }
  }
}

}  // namespace quantscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace quantscope::kernels {

HWY_EXPORT(requantize);
HWY_EXPORT(read_lanes);
HWY_EXPORT(slide_sum);
HWY_EXPORT(slide_max);

void requantize(const OutputStage& stage, std::span<const double> sums, Tensor& codes,
                size_t offset) {
  HWY_DYNAMIC_DISPATCH(requantize)(stage, sums, codes, offset);
}

void read_lanes(const Tensor& codes, size_t first, size_t count, int32_t zero_point,
                std::span<Lanes> places) {
  HWY_DYNAMIC_DISPATCH(read_lanes)(codes, first, count, zero_point, places);
}

void slide_sum(std::span<const SlidingWindow::Run> runs, const Lanes* input, const Lanes* kernel,
               Lanes* places) {
  HWY_DYNAMIC_DISPATCH(slide_sum)(runs, input, kernel, places);
}

void slide_max(std::span<const SlidingWindow::Run> runs, const Lanes* input, Lanes* places) {
  HWY_DYNAMIC_DISPATCH(slide_max)(runs, input, places);
}

void take_lane(std::span<const Lanes> places, size_t lane, double* to) {
  for (size_t i = 0; i < places.size(); ++i) to[i] = places[i][lane];
}

}  // namespace quantscope::kernels
#endif
