#include "core/stats/kernels.h"

#include <hwy/targets.h>

#include "tests/core/stats/plain_reference.h"

namespace quantscope {
namespace {

/// Runs each test with every instruction set that this processor has.
class Kernels : public testing::TestWithParam<int64_t> {
 public:
  Kernels() { hwy::SetSupportedTargetsForTest(GetParam()); }
  ~Kernels() override { hwy::SetSupportedTargetsForTest(0); }

  std::vector<float> around(float centre, float reach, size_t count) {
    return uniform(count, centre, reach, random_);
  }

 private:
  std::mt19937 random_{1};
};

INSTANTIATE_TEST_SUITE_P(Target, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

/// All up to four of the widest vectors, and those around the sizes of blocks and batches.
std::vector<size_t> lengths() {
  std::vector<size_t> all;
  for (size_t length = 0; length <= 65; ++length) all.push_back(length);
  for (size_t size = 128; size <= 4096; size *= 2) {
    all.insert(all.end(), {size - 1, size, size + 1});
  }
  return all;
}

/// The values at some distance from an aligned address, between others that spoil any result.
class Fenced {
 public:
  Fenced(const std::vector<float>& values, size_t offset)
      : storage_(offset + values.size() + 16, 1e6F), values_(&storage_[offset], values.size()) {
    std::ranges::copy(values, values_.begin());
  }

  std::span<const float> values() const { return values_; }

 private:
  std::vector<float> storage_;
  std::span<float> values_;
};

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

std::vector<uint64_t> plain_ring(std::span<const float> values, double per_unit, int64_t size) {
  std::vector<uint64_t> counts(size);
  for (const float value : values) {
    const auto bin = static_cast<int64_t>(std::floor(value * per_unit));
    ++counts[(bin % size + size) % size];
  }
  return counts;
}

void expect_plain_rings(std::span<const float> values, float per_unit) {
  std::vector<uint64_t> fine(256);
  std::vector<uint64_t> coarse(32);
  count_bins(values, {per_unit, fine}, {per_unit / 4, coarse});
  EXPECT_EQ(fine, plain_ring(values, per_unit, 256));
  EXPECT_EQ(coarse, plain_ring(values, per_unit / 4, 32));
}

TEST_P(Kernels, CountBinsOfAnyLengthAndAlignment) {
  for (const size_t length : lengths()) {
    SCOPED_TRACE(length);
    expect_plain_rings(Fenced(around(0, 20, length), length % 3).values(), 16);
  }
}

TEST_P(Kernels, CountBinsOfValuesThatAreOftenZero) {
  for (const size_t length : lengths()) {
    SCOPED_TRACE(length);
    std::vector<float> values = around(0, 20, length);
    for (float& value : values) value = std::max(value, 0.0F);
    expect_plain_rings(values, 16);
    expect_plain_rings(std::vector(length, -0.0F), 16);
  }
}

TEST_P(Kernels, CountBinsOfAnyMagnitude) {
  expect_plain_rings(around(0, 3e38F, 100), 0x1p-121F);
  expect_plain_rings(around(0, 1e-30F, 100), 0x1p106F);
  expect_plain_rings(around(-1e6, 4, 100), 16);
}

TEST_P(Kernels, CountAValueOnAnEdgeInTheBinAbove) {
  expect_plain_rings(std::vector{-1.0F, -0.25F, 0.0F, 0.25F, 1.0F}, 4);
}

TEST_P(Kernels, CountATinyNegativeValueBelowZeroHoweverWideTheBins) {
  expect_plain_rings(std::vector{-1e-45F, 1e-45F}, 0.25);
  expect_plain_rings(std::vector{-1e-30F, 1e-30F}, 0x1p-100F);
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

TEST_P(Kernels, TransposeATileOfAnySize) {
  constexpr size_t kFrom = 21;
  constexpr size_t kTo = 13;
  const std::vector<float> from = around(5, 1, kFrom * kTo);
  for (size_t rows = 1; rows <= kTo; ++rows) {
    for (const size_t columns : {1, 4, 7, 16}) {
      std::vector<float> to(from.size());
      transpose_tile(from.data(), kFrom, rows, columns, to.data(), kTo);
      for (size_t i = 0; i < to.size(); ++i) {
        const bool is_inside = i / kTo < columns && i % kTo < rows;
        ASSERT_EQ(to[i], is_inside ? from[i % kTo * kFrom + i / kTo] : 0);
      }
    }
  }
}

TEST_P(Kernels, CountMagnitudesByOctaveAndSign) {
  constexpr size_t kBins = 6;
  constexpr uint32_t kExponentOfEight = 130;
  for (const size_t length : lengths()) {
    std::vector<float> values = around(0, 15, length);
    for (size_t i = 0; i < length; i += 3) values[i] = i % 2 == 0 ? 0.0F : -0.0F;
    std::vector<uint64_t> expected(2 * kBins);
    float lowest = 0;
    float highest = 0;
    for (const float value : values) {
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
      if (value != 0)
        ++expected[std::min<size_t>(3 - std::ilogb(value), kBins - 1) + (value < 0 ? kBins : 0)];
    }
    const Fenced fenced(values, 1);
    std::vector<uint64_t> counts(2 * kBins);
    EXPECT_EQ(count_magnitudes(fenced.values(), kExponentOfEight, 23, kBins, counts.data()),
              (length + 2) / 3);
    EXPECT_EQ(counts, expected);
    const MagnitudeBits largest = largest_magnitudes(fenced.values());
    EXPECT_EQ(std::bit_cast<float>(largest.positive), highest);
    EXPECT_EQ(-std::bit_cast<float>(largest.negative), lowest);
  }
}

}  // namespace
}  // namespace quantscope
