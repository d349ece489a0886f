// The statistics on 64 MB, more than a cache holds, beside memcpy. Rates count the bytes read.

#include <benchmark/benchmark.h>

#include <array>
#include <cmath>
#include <cstring>
#include <random>

#include "core/stats/error_tally.h"
#include "core/stats/float_histogram.h"
#include "core/stats/kernels.h"

namespace quantscope {
namespace {

constexpr int64_t kElements = 8 << 20;
constexpr int64_t kBytesPerSide = kElements * sizeof(float);

struct Pair {
  Tensor reference = Tensor::allocate(ElementType::float32, {kElements});
  Tensor candidate = Tensor::allocate(ElementType::float32, {kElements});
};

/// Normal values and their 8-bit twins. After a Relu, half of them are zero.
enum class Data : uint8_t { dense, relu };

Pair generate(Data data) {
  constexpr float kStep = 1.0F / 32;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Pair pair;
  const std::span<float> reference = pair.reference.writable<float>();
  std::ranges::generate(reference, [&] {
    return data == Data::relu ? std::max(normal(random), 0.0F) : normal(random);
  });
  std::ranges::transform(reference, pair.candidate.writable<float>().begin(),
                         [](float value) { return std::round(value / kStep) * kStep; });
  return pair;
}

const Pair& pair_of(Data data) {
  static const std::array kPairs = {generate(Data::dense), generate(Data::relu)};
  return kPairs[static_cast<size_t>(data)];
}

/// Measures `read(reference, candidate)`, which reads both sides once.
template <typename Read>
void measure(benchmark::State& state, Data data, Read read) {
  const Pair& pair = pair_of(data);
  for ([[maybe_unused]] const auto iteration : state) {
    read(pair.reference, pair.candidate);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * 2 * kBytesPerSide);
}

void copy(benchmark::State& state) {
  std::vector<std::byte> target(2 * kBytesPerSide);
  benchmark::DoNotOptimize(target.data());
  measure(state, Data::dense, [&](const Tensor& reference, const Tensor& candidate) {
    std::memcpy(target.data(), reference.bytes().data(), kBytesPerSide);
    std::memcpy(target.data() + kBytesPerSide, candidate.bytes().data(), kBytesPerSide);
  });
}

void sums(benchmark::State& state) {
  measure(state, Data::dense, [](const Tensor& reference, const Tensor& candidate) {
    benchmark::DoNotOptimize(sum_errors(reference.values<float>(), candidate.values<float>()));
  });
}

void outside(benchmark::State& state) {
  measure(state, Data::dense, [](const Tensor& reference, const Tensor& candidate) {
    benchmark::DoNotOptimize(count_outside(reference.values<float>(), {-3, 3}));
    benchmark::DoNotOptimize(count_outside(candidate.values<float>(), {-3, 3}));
  });
}

void bins(benchmark::State& state, Data data) {
  std::vector<uint64_t> fine(256);
  std::vector<uint64_t> coarse(32);
  measure(state, data, [&](const Tensor& reference, const Tensor& candidate) {
    count_bins(reference.values<float>(), {-7, 7}, {16, fine}, {2, coarse});
    count_bins(candidate.values<float>(), {-7, 7}, {16, fine}, {2, coarse});
  });
}

/// What calibration keeps of each channel.
void magnitudes(benchmark::State& state, Data data) {
  constexpr size_t kPlane = size_t{64} * 64;
  std::vector<FloatHistogram> channels(256);
  measure(state, data, [&](const Tensor& reference, const Tensor& candidate) {
    for (const std::span<const float> all :
         {reference.values<float>(), candidate.values<float>()}) {
      for (size_t plane = 0; plane < all.size() / kPlane; ++plane)
        channels[plane % channels.size()].add(all.subspan(plane * kPlane, kPlane));
    }
  });
}

/// All that a layer's accumulated error takes: sums and histograms, in all and per channel.
void tally(benchmark::State& state, Data data, const Shape& shape, size_t axis) {
  ErrorTally tally(axis, ErrorTally::Histograms::yes);
  measure(state, data, [&](const Tensor& reference, const Tensor& candidate) {
    tally.add(reference.reshaped(shape), candidate.reshaped(shape));
  });
}

const Shape kLargeMaps = {8, 256, 64, 64};
const Shape kSmallMaps = {128, 1024, 8, 8};
const Shape kChannelsLast = {8, 64, 64, 256};

BENCHMARK(copy)->Name("memcpy");
BENCHMARK(sums)->Name("sum_errors");
BENCHMARK(outside)->Name("count_outside");
BENCHMARK_CAPTURE(bins, dense, Data::dense)->Name("count_bins/dense");
BENCHMARK_CAPTURE(bins, relu, Data::relu)->Name("count_bins/relu");
BENCHMARK_CAPTURE(magnitudes, dense, Data::dense);
BENCHMARK_CAPTURE(magnitudes, relu, Data::relu);
BENCHMARK_CAPTURE(tally, nchw_64x64_dense, Data::dense, kLargeMaps, 1);
BENCHMARK_CAPTURE(tally, nchw_64x64_relu, Data::relu, kLargeMaps, 1);
BENCHMARK_CAPTURE(tally, nchw_8x8_dense, Data::dense, kSmallMaps, 1);
BENCHMARK_CAPTURE(tally, nchw_8x8_relu, Data::relu, kSmallMaps, 1);
BENCHMARK_CAPTURE(tally, channels_last_dense, Data::dense, kChannelsLast, 3);
BENCHMARK_CAPTURE(tally, channels_last_relu, Data::relu, kChannelsLast, 3);

}  // namespace
}  // namespace quantscope
