#include "core/stats/counting.h"

#include <array>
#include <set>

#include "tests/core/stats/every_target.h"

namespace quantscope {
namespace {

class Counting : public OnEveryTarget {};

INSTANTIATE_TEST_SUITE_P(Target, Counting, every_target(), name_of_target);

std::vector<uint64_t> plain_ring(std::span<const float> values, double per_unit, int64_t size) {
  std::vector<uint64_t> counts(size);
  for (const float value : values) {
    const auto bin = static_cast<int64_t>(std::floor(value * per_unit));
    ++counts[(bin % size + size) % size];
  }
  return counts;
}

void expect_plain_rings(std::span<const float> values, float per_unit) {
  // Either ring may have the finer bins.
  for (const float factor : {0.25F, 1.0F, 2.0F}) {
    std::vector<uint64_t> first(256);
    std::vector<uint64_t> second(32);
    count_bins(values, plain_extent(values), {per_unit, first}, {per_unit * factor, second});
    EXPECT_EQ(first, plain_ring(values, per_unit, 256));
    EXPECT_EQ(second, plain_ring(values, per_unit * factor, 32));
  }
}

TEST_P(Counting, CountBinsOfAnyLengthAndAlignment) {
  for (const size_t length : lengths()) {
    SCOPED_TRACE(length);
    for (const float reach : {0.5F, 7.9F, 20.0F})
      expect_plain_rings(Fenced(around(0, reach, length), length % 3).values(), 16);
  }
}

TEST_P(Counting, CountBinsOfValuesThatAreOftenZero) {
  for (const size_t length : lengths()) {
    SCOPED_TRACE(length);
    std::vector<float> values = around(0, 10, length);
    for (float& value : values) value = std::max(value, 0.0F);
    expect_plain_rings(values, 16);
    expect_plain_rings(std::vector(length, -0.0F), 16);
  }
}

TEST_P(Counting, CountBinsOfAnyMagnitude) {
  expect_plain_rings(around(0, 3e38F, 1000), 0x1p-121F);
  expect_plain_rings(around(0, 1e-30F, 1000), 0x1p106F);
  expect_plain_rings(around(-1e6, 4, 1000), 16);
}

TEST_P(Counting, CountAValueOnAnEdgeInTheBinAbove) {
  expect_plain_rings(std::vector{-1.0F, -0.25F, 0.0F, 0.25F, 1.0F}, 4);
}

TEST_P(Counting, CountATinyNegativeValueBelowZeroHoweverWideTheBins) {
  expect_plain_rings(std::vector{-1e-45F, 1e-45F}, 0.25);
  expect_plain_rings(std::vector{-1e-30F, 1e-30F}, 0x1p-100F);
}

TEST_P(Counting, CountBinsWhoseWidthsAreWorldsApart) {
  const std::vector<float> values = around(0, 1e-30F, 1000);
  std::vector<uint64_t> fine(32);
  std::vector<uint64_t> coarse(256);
  count_bins(values, plain_extent(values), {0x1p-100F, coarse}, {0x1p102F, fine});
  EXPECT_EQ(fine, plain_ring(values, 0x1p102, 32));
  EXPECT_EQ(coarse, plain_ring(values, 0x1p-100, 256));
}

TEST_P(Counting, CountEachColumnInBinsOfItsOwnWidth) {
  const auto per_unit = [](size_t index) { return static_cast<float>(1 << index % 5); };
  for (const size_t rows : {1, 7, 200}) {
    for (const size_t width : {1, 3, 16, 37}) {
      SCOPED_TRACE(testing::Message() << rows << " by " << width);
      std::vector<float> values = around(0, 9, rows * width);
      values[values.size() / 2] = 0;
      std::vector<uint64_t> all(256);
      std::vector counts(width, std::vector<uint64_t>(32));
      std::vector<BinRing> rings;
      for (size_t i = 0; i < width; ++i) rings.push_back({per_unit(i), counts[i]});
      count_columns(Fenced(values, 1).values(), {8, all}, rings);
      EXPECT_EQ(all, plain_ring(values, 8, 256));
      for (size_t i = 0; i < width; ++i)
        EXPECT_EQ(counts[i], plain_ring(column(values, i, width), per_unit(i), 32));
    }
  }
}

TEST_P(Counting, CountMagnitudesByOctaveAndSign) {
  constexpr size_t kBins = 6;
  constexpr uint32_t kExponentOfEight = 130;
  for (const size_t length : lengths()) {
    std::vector<float> values = around(0, 15, length);
    for (size_t i = 0; i < length; i += 3) values[i] = i % 2 == 0 ? 0.0F : -0.0F;
    std::vector<uint64_t> expected(2 * kBins);
    for (const float value : values) {
      if (value != 0)
        ++expected[std::min<size_t>(3 - std::ilogb(value), kBins - 1) + (value < 0 ? kBins : 0)];
    }
    const Fenced fenced(values, 1);
    std::vector<uint64_t> counts(2 * kBins);
    EXPECT_EQ(count_magnitudes(fenced.values(), kExponentOfEight, 23, kBins, counts),
              (length + 2) / 3);
    EXPECT_EQ(counts, expected);
  }
}

TEST_P(Counting, MarkTheCodesThatOccurAndNoOthers) {
  std::mt19937 random(1);
  std::array<uint8_t, 32> seen{};
  std::set<size_t> expected;
  // One new code at a time, anywhere among old ones.
  for (const size_t length : lengths()) {
    std::vector<uint8_t> codes(length + 1, 200);
    codes[random() % codes.size()] = static_cast<uint8_t>(random());
    mark_codes(codes, seen);
    expected.insert(codes.begin(), codes.end());
    for (size_t code = 0; code < 256; ++code)
      ASSERT_EQ((seen[code / 8] >> (code % 8) & 1) == 1, expected.contains(code)) << length;
  }
}

}  // namespace
}  // namespace quantscope
