#ifdef __x86_64__

#include <gtest/gtest.h>
#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "core/kernels/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::kernels {
namespace {

constexpr int64_t kChannels = 16;
constexpr int64_t kOutputs = 12;
constexpr int64_t kKernel = 3;
constexpr int64_t kLength = 50;
constexpr int64_t kPlaces = kLength - kKernel + 1;
constexpr int kZeroPoint = 7;
constexpr float kOutputScale = 8;

[[gnu::target("ssse3")]] int sum_by_pmaddubsw(const std::array<uint8_t, kChannels>& inputs,
                                              const std::array<int8_t, kChannels>& weights) {
  const auto pairs = std::bit_cast<std::array<int16_t, kChannels / 2>>(
      _mm_maddubs_epi16(std::bit_cast<__m128i>(inputs), std::bit_cast<__m128i>(weights)));
  return std::accumulate(pairs.begin(), pairs.end(), 0);
}

template <typename Code>
std::vector<Code> random_codes(int64_t count) {
  std::mt19937 random(static_cast<unsigned>(count));
  std::vector<Code> codes(count);
  for (Code& code : codes) code = static_cast<Code>(random());
  return codes;
}

TEST(SaturatingPairs, AConvolutionGivesWhatTheInstructionDoes) {
  const auto inputs = random_codes<uint8_t>(kChannels * kLength);
  const auto weights = random_codes<int8_t>(kOutputs * kChannels * kKernel);
  std::vector<double> expected;
  for (int64_t at = 0; at < kOutputs * kPlaces; ++at) {
    int sum = 0;
    for (int64_t element = 0; element < kKernel; ++element) {
      std::array<uint8_t, kChannels> x{};
      std::array<int8_t, kChannels> w{};
      for (int64_t channel = 0; channel < kChannels; ++channel) {
        x[channel] = inputs[channel * kLength + at % kPlaces + element];
        w[channel] = weights[(at / kPlaces * kChannels + channel) * kKernel + element];
      }
      sum += sum_by_pmaddubsw(x, w) - kZeroPoint * std::accumulate(w.begin(), w.end(), 0);
    }
    expected.push_back(
        std::clamp<double>(std::nearbyint(sum / double{kOutputScale}), INT16_MIN, INT16_MAX));
  }

  const std::array operands = {Tensor::of({1, kChannels, kLength}, inputs),
                               Tensor::of({kOutputs, kChannels, kKernel}, weights)};
  const IntegerLayer layer = {.node = {.op_type = "Conv"},
                              .operands = {{"x", {ElementType::uint8, {1}, {kZeroPoint}}},
                                           {"w", {ElementType::int8, {1}, {0}}, operands[1]}},
                              .clamp = {-INFINITY, INFINITY},
                              .result = {ElementType::int16, {kOutputScale}, {0}}};
  const auto codes = [&](bool saturates) {
    return to_vector<double>(make_convolution(layer, {.saturates_pairs = saturates})(operands));
  };
  EXPECT_EQ(codes(true), expected);
  EXPECT_NE(codes(false), expected);
}

}  // namespace
}  // namespace quantscope::kernels

#endif
