#include "core/tensor/convert.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "tests/support/expectations.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using enum ElementType;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Tensor converted(const std::vector<float>& values, ElementType type) {
  return convert(Tensor::of({std::ssize(values)}, values), type);
}

std::vector<uint16_t> codes_of(const std::vector<float>& values, ElementType type) {
  const Tensor tensor = converted(values, type);
  return {tensor.values<uint16_t>().begin(), tensor.values<uint16_t>().end()};
}

/// IEEE 754's definition of a finite binary16 value.
double float16_value(int code) {
  const int exponent = code >> 10 & 31;
  const int fraction = code & 1023;
  const double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return code >= 0x8000 ? -size : size;
}

TEST(Convert, ReadsAndRewritesEveryFloat16) {
  Tensor all = Tensor::allocate(float16, {0x10000});
  std::iota(all.writable<uint16_t>().begin(), all.writable<uint16_t>().end(), 0);
  const std::vector<float> values = to_vector<float>(all);
  const std::vector<uint16_t> codes = codes_of(values, float16);
  for (int code = 0; code < 0x10000; ++code) {
    const int magnitude = code & 0x7FFF;
    ASSERT_EQ(std::isnan(values[code]), magnitude > 0x7C00) << code;
    ASSERT_EQ(std::isinf(values[code]), magnitude == 0x7C00) << code;
    ASSERT_TRUE(magnitude >= 0x7C00 || values[code] == float16_value(code)) << code;
    ASSERT_TRUE(magnitude > 0x7C00 ? (codes[code] & 0x7FFF) > 0x7C00 : codes[code] == code) << code;
  }
}

TEST(Convert, RoundsToTheNearestFloat16AndTiesToEven) {
  for (int below = 0; below < 0x7BFF; ++below) {
    const auto tie = static_cast<float>((float16_value(below) + float16_value(below + 1)) / 2);
    const std::vector<uint16_t> expected = {static_cast<uint16_t>(below),
                                            static_cast<uint16_t>(below + below % 2),
                                            static_cast<uint16_t>(below + 1)};
    ASSERT_EQ(codes_of({std::nextafter(tie, 0.0F), tie, std::nextafter(tie, kInfinity)}, float16),
              expected);
  }
}

TEST(Convert, Float16OverflowsToInfinity) {
  EXPECT_THAT(codes_of({65519, 65520, -1e30}, float16), ElementsAre(0x7BFF, 0x7C00, 0xFC00));
}

TEST(Convert, Bfloat16KeepsTheHighHalfRoundedToEven) {
  EXPECT_THAT(codes_of({1, 0x1.01p0, 0x1.03p0, -0x1.0101p0, 0x1.ffp127}, bfloat16),
              ElementsAre(0x3F80, 0x3F80, 0x3F82, 0xBF81, 0x7F80));
  EXPECT_THAT(to_vector<float>(converted({-2.5, kNan}, bfloat16)),
              ElementsAre(-2.5, testing::IsNan()));
}

TEST(Convert, IntegersRoundToEvenAndSaturate) {
  EXPECT_EQ(converted({0.5, 1.5, -2.5, 200, -kInfinity, kNan}, int8),
            Tensor::of<int8_t>({6}, {0, 2, -2, 127, -128, 0}));
  EXPECT_EQ(converted({0x1p63, -0x1p64}, int64), Tensor::of<int64_t>({2}, {INT64_MAX, INT64_MIN}));
  EXPECT_EQ(convert(Tensor::of<int32_t>({2}, {-1, 70000}), uint16),
            Tensor::of<uint16_t>({2}, {0, 65535}));
}

TEST(Convert, LargeIntegersDoNotPassThroughAFloat) {
  EXPECT_THAT(to_vector<uint64_t>(Tensor::of<int64_t>({1}, {INT64_MAX - 1})),
              ElementsAre(INT64_MAX - 1));
  EXPECT_THAT(to_vector<uint32_t>(Tensor::of<int32_t>({1}, {16777217})), ElementsAre(16777217));
}

TEST(Convert, PacksNarrowIntegersLowBitsFirst) {
  EXPECT_EQ(converted({1, -2, 9}, int4), Tensor::from_bytes(int4, {3}, from_hex("e107")));
  EXPECT_EQ(converted({0, 1, 2, 7, -1}, uint2), Tensor::from_bytes(uint2, {5}, from_hex("e400")));
  const auto unpacked = [](ElementType type, int64_t size) {
    return to_vector<int32_t>(Tensor::from_bytes(type, {size}, from_hex("87")));
  };
  EXPECT_THAT(unpacked(int4, 2), ElementsAre(7, -8));
  EXPECT_THAT(unpacked(uint4, 2), ElementsAre(7, 8));
  EXPECT_THAT(unpacked(int2, 4), ElementsAre(-1, 1, 0, -2));
}

TEST(Convert, AnythingButZeroIsTrue) {
  EXPECT_THAT(to_vector<int32_t>(converted({0, 0.25, -3}, boolean)), ElementsAre(0, 1, 1));
}

TEST(Convert, TheSameTypeIsNotCopied) {
  const Tensor tensor = Tensor::of<float>({1}, {1});
  EXPECT_EQ(convert(tensor, float32).bytes().data(), tensor.bytes().data());
}

}  // namespace
}  // namespace quantscope
