#include "core/stats/kernels.h"

#include <numeric>

#include "tests/core/stats/every_target.h"

namespace quantscope {
namespace {

class Kernels : public OnEveryTarget {};

INSTANTIATE_TEST_SUITE_P(Target, Kernels, every_target(), name_of_target);

void expect_plain_sums(std::span<const float> reference, std::span<const float> candidate) {
  expect_same_sums(sum_errors(reference, candidate), plain_sums(reference, candidate));
}

TEST_P(Kernels, SumErrorsOfAnyLengthAndAlignment) {
  for (const size_t length : lengths()) {
    SCOPED_TRACE(length);
    // Neither range holds the zeros that pad a partial vector.
    const Fenced reference(around(3, 2, length), length % 3);
    const Fenced candidate(around(-3, 2, length), length % 5);
    expect_plain_sums(reference.values(), candidate.values());
  }
}

TEST_P(Kernels, SumErrorsOfAnyMagnitude) {
  constexpr size_t kCount = 2500;
  for (const float reach : {3e38F, 1e19F, 1e18F, 1e-14F, 1e-21F, 1e-30F, 1e-42F}) {
    SCOPED_TRACE(reach);
    expect_plain_sums(around(0, reach, kCount), around(0, reach, kCount));
    expect_plain_sums(around(0, reach, kCount), around(0, 1, kCount));
    expect_plain_sums(around(0, 1, kCount), around(0, reach, kCount));
  }
}

TEST_P(Kernels, SumATinyErrorBesideOrdinaryValues) {
  expect_plain_sums(std::vector{1.0F, 1e-30F}, std::vector{1.0F, 3e-30F});
}

TEST_P(Kernels, SumErrorsOfANarrowRangeFarFromZero) {
  expect_plain_sums(around(1e6, 0.25, 5000), around(1e6, 0.25, 5000));
}

TEST_P(Kernels, KeepTheirDigitsOverAMillionEqualTerms) {
  expect_plain_sums(std::vector(1 << 20, 0.1F), std::vector(1 << 20, 0.3F));
}

TEST_P(Kernels, LeaveOutNonFiniteValuesWhereverTheyLie) {
  constexpr size_t kCount = 2051;
  for (const float odd : {kNan, kInfinity, -kInfinity}) {
    for (const size_t position : {0, 1, 7, 1024, 2047, 2048, 2050}) {
      SCOPED_TRACE(testing::Message() << odd << " at " << position);
      const std::vector<float> finite = around(0, 1, kCount);
      std::vector<float> spoilt = around(0, 1, kCount);
      spoilt[position] = odd;
      expect_plain_sums(finite, spoilt);
      expect_plain_sums(spoilt, finite);
      expect_plain_sums(spoilt, spoilt);
    }
  }
}

TEST_P(Kernels, CountValuesOutsideLimits) {
  for (const size_t length : lengths()) {
    const Fenced fenced(around(3, 2, length), length % 3);
    const size_t plain =
        std::ranges::count_if(fenced.values(), [](float x) { return x < 2 || x > 4.5; });
    EXPECT_EQ(count_outside(fenced.values(), {2, 4.5}), plain) << length;
  }
}

TEST_P(Kernels, CountInfinityAsOutsideButNeitherNanNorTheLimits) {
  EXPECT_EQ(count_outside(std::vector{-1.0F, 2.0F, kNan, kInfinity, -kInfinity}, {-1, 2}), 2U);
}

TEST_P(Kernels, CountClosePairsUpToTheFirstThatIsNot) {
  for (const size_t length : lengths()) {
    const std::vector<float> reference = around(0, 1, length);
    EXPECT_EQ(count_close(reference, reference, 0), length);
    for (const float odd : {5.0F, NAN}) {
      if (length == 0) break;
      std::vector<float> candidate = reference;
      candidate[length * 2 / 3] = candidate.back() = odd;
      EXPECT_EQ(count_close(reference, candidate, 1), length * 2 / 3);
    }
  }
}

TEST_P(Kernels, SumTheErrorsOfEachColumn) {
  for (const size_t rows : {size_t{1}, size_t{7}, kMostTerms}) {
    for (const size_t width : {1, 3, 16, 37, 80}) {
      SCOPED_TRACE(testing::Message() << rows << " by " << width);
      std::vector<float> spoilt = around(-3, 2, rows * width);
      spoilt.back() = kNan;
      spoilt.front() = 3e38F;
      const Fenced reference(around(3, 2, rows * width), 1);
      const Fenced candidate(spoilt, 2);
      std::vector<ErrorSums> sums(width);
      sum_column_errors(reference.values(), candidate.values(), sums);
      for (size_t i = 0; i < width; ++i) {
        expect_same_sums(sums[i], plain_sums(column(reference.values(), i, width),
                                             column(candidate.values(), i, width)));
      }
    }
  }
}

TEST_P(Kernels, DecodeBytesOfEitherSign) {
  for (const size_t length : lengths()) {
    std::vector<uint8_t> codes(length);
    std::iota(codes.begin(), codes.end(), 100);
    for (const bool is_signed : {false, true}) {
      std::vector<float> values(length + 1, kInfinity);
      decode_bytes(codes, is_signed, 3, 0.1F, values.data());
      for (size_t i = 0; i < length; ++i) {
        const int code = is_signed && codes[i] >= 128 ? codes[i] - 256 : codes[i];
        ASSERT_EQ(values[i], static_cast<float>(code - 3) * 0.1F);
      }
      EXPECT_EQ(values.back(), kInfinity);
    }
  }
}

TEST_P(Kernels, SurveyTheExtremesAndTheSum) {
  for (const size_t length : lengths()) {
    SCOPED_TRACE(length);
    const Fenced fenced(around(1, 15, length), 1);
    Extent extent = plain_extent(fenced.values());
    extent.include({0, 0});
    const Survey found = survey(fenced.values());
    EXPECT_EQ(std::bit_cast<float>(found.positive), extent.max);
    EXPECT_EQ(-std::bit_cast<float>(found.negative), extent.min);
    EXPECT_NEAR(found.sum, std::accumulate(fenced.values().begin(), fenced.values().end(), 0.0),
                1e-5 * static_cast<double>(length));
  }
}

TEST_P(Kernels, SurveyASumBeyondAFloat) {
  EXPECT_EQ(survey(std::vector(4096, 0x1p127F)).sum, 0x1p139);
}

}  // namespace
}  // namespace quantscope
