#include "core/stats/histogram.h"

#include "tests/core/stats/plain_reference.h"

namespace quantscope {
namespace {

void count(HistogramPair& histograms, Side side, std::span<const float> values) {
  std::vector<uint64_t> unused(1);
  histograms.cover(plain_extent(values));
  const BinRing ring = histograms.ring(side);
  count_bins(values, plain_extent(values), ring, {ring.per_unit, unused});
}

Bins bins_of(const std::vector<float>& values, size_t bins, size_t batch = SIZE_MAX) {
  HistogramPair histograms(bins);
  for (std::span rest(values); !rest.empty();) {
    const size_t size = std::min(batch, rest.size());
    count(histograms, Side::reference, rest.first(size));
    rest = rest.subspan(size);
  }
  return histograms.bins(Side::reference);
}

TEST(HistogramPair, HasNoBinsWithoutValues) { EXPECT_EQ(bins_of({}, 8), Bins{}); }

TEST(HistogramPair, TakesTheNarrowestPowerOfTwoThatCoversTheValues) {
  EXPECT_EQ(bins_of({-1, 0, 0.4, 0.9}, 4), (Bins{-1, 0.5, {1, 0, 2, 1}}));
  EXPECT_EQ(bins_of({-1, 0, 0.4, 1}, 4), (Bins{-1, 1, {1, 2, 1}}));
}

TEST(HistogramPair, ResolvesANarrowRangeFarFromZero) {
  EXPECT_EQ(bins_of({1e6, 1e6 + 0.125, 1e6 + 0.375}, 4), (Bins{1e6, 0.125, {1, 1, 0, 1}}));
}

TEST(HistogramPair, PutsAConstantInOneBin) {
  for (const float value : {0.0F, 1e-42F, -5.0F, 3e38F}) {
    const Bins bins = bins_of({value, value}, 256, 1);
    EXPECT_THAT(bins.counts, testing::ElementsAre(2)) << value;
    expect_counts_of(std::vector{value, value}, bins);
  }
}

TEST(HistogramPair, SharesItsBinsBetweenTheSides) {
  HistogramPair histograms(4);
  count(histograms, Side::reference, std::vector<float>{0, 1, 2, 3});
  count(histograms, Side::candidate, std::vector<float>{7});
  EXPECT_EQ(histograms.bins(Side::reference), (Bins{0, 2, {2, 2, 0, 0}}));
  EXPECT_EQ(histograms.bins(Side::candidate), (Bins{0, 2, {0, 0, 0, 1}}));
}

/// A few clusters of any magnitude, width and sign.
std::vector<float> clusters(std::mt19937& random) {
  std::uniform_int_distribution exponent(-140, 126);
  std::uniform_int_distribution narrowness(-1, 26);
  std::vector<float> values;
  for (size_t left = 1 + random() % 3; left > 0; --left) {
    const float centre = std::ldexp(random() % 2 ? 1.0F : -1.0F, exponent(random));
    const auto cluster = uniform(40, centre, std::ldexp(centre, -narrowness(random)), random);
    values.insert(values.end(), cluster.begin(), cluster.end());
  }
  return values;
}

TEST(HistogramPair, CountsExactlyWhateverTheOrderAndTheBatches) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<float> values = clusters(random);
    const size_t size = size_t{2} << seed % 8;
    const Bins at_once = bins_of(values, size);
    EXPECT_LE(at_once.counts.size(), size);
    expect_counts_of(values, at_once);

    std::ranges::sort(values, {}, [](float value) { return std::abs(value); });
    EXPECT_EQ(bins_of(values, size, 1), at_once);
    std::ranges::shuffle(values, random);
    EXPECT_EQ(bins_of(values, size, 7), at_once);
  }
}

}  // namespace
}  // namespace quantscope
