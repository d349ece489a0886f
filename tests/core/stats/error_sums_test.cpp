#include "tests/core/stats/plain_reference.h"

namespace quantscope {
namespace {

using Pairs = std::vector<std::pair<float, float>>;

ErrorSums sums_of(const Pairs& pairs) {
  ErrorSums sums;
  for (const auto& [reference, candidate] : pairs) sums.add(reference, candidate);
  return sums;
}

ErrorFigures figures_of(const Pairs& pairs) { return sums_of(pairs).figures(); }

TEST(ErrorFigures, FollowTheirDefinitions) {
  // The errors are 1 and −2, and the vectors' lengths 5 and √20.
  const ErrorFigures figures = figures_of({{3, 4}, {4, 2}});
  EXPECT_NEAR(figures.sqnr_db.value(), 6.9897, 1e-4);
  EXPECT_NEAR(figures.cosine.value(), 0.894427, 1e-6);
  EXPECT_EQ(figures.noise_to_signal, 0.2);
  EXPECT_EQ(figures.mse, 2.5);
  EXPECT_EQ(figures.mean_abs, 1.5);
  EXPECT_EQ(figures.max_abs, 2);
  EXPECT_EQ(figures.mean_shift, -0.5);
  EXPECT_EQ(figures.reference_range, (Range{3, 4}));
  EXPECT_EQ(figures.candidate_range, (Range{2, 4}));
  EXPECT_EQ(figures.elements, 2U);
}

TEST(ErrorFigures, OfEqualValuesArePerfectEvenIfAllAreZero) {
  for (const float value : {0.0F, -7.0F}) {
    const ErrorFigures figures = figures_of({{value, value}});
    EXPECT_EQ(figures.sqnr_db, 200);
    EXPECT_EQ(figures.cosine, 1);
    EXPECT_EQ(figures.noise_to_signal, 0);
  }
}

TEST(ErrorFigures, CapTheSqnrBothWays) {
  EXPECT_EQ(figures_of({{1e20F, 1e20F}, {0, 1}}).sqnr_db, 200);
  EXPECT_EQ(figures_of({{1, 1e20F}}).sqnr_db, -200);
}

TEST(ErrorFigures, OfNoiseWithoutASignalHaveNoRatio) {
  const ErrorFigures figures = figures_of({{0, 1}});
  EXPECT_EQ(figures.sqnr_db, -200);
  EXPECT_EQ(figures.cosine, 0);
  EXPECT_EQ(figures.noise_to_signal, std::nullopt);
}

TEST(ErrorFigures, OfACollapsedCandidateAreZeroDecibels) {
  const ErrorFigures figures = figures_of({{2, 0}, {-1, 0}});
  EXPECT_EQ(figures.sqnr_db, 0);
  EXPECT_EQ(figures.cosine, 0);
}

TEST(ErrorFigures, PoolThePositionsWhereBothSidesAreFinite) {
  const ErrorFigures figures = figures_of({{10, 11}, {70000, kInfinity}, {kNan, -5}, {kNan, kNan}});
  EXPECT_NEAR(figures.sqnr_db.value(), 20, 1e-9);
  EXPECT_EQ(figures.mse, 1);
  EXPECT_EQ(figures.elements, 4U);
  EXPECT_EQ(figures.non_finite, 3U);
  EXPECT_EQ(figures.new_non_finite, 1U);
  EXPECT_EQ(figures.reference_range, (Range{10, 70000}));
  EXPECT_EQ(figures.candidate_range, (Range{-5, 11}));
}

TEST(ErrorFigures, DoNotExistWithoutAFinitePosition) {
  EXPECT_EQ(figures_of({}), ErrorFigures{});
  EXPECT_EQ(figures_of({{kInfinity, kInfinity}}), (ErrorFigures{.elements = 1, .non_finite = 1}));
}

TEST(ErrorSums, OfPartsMergeIntoThoseOfTheWhole) {
  ErrorSums sums = sums_of({{3, 4}, {kNan, 9}});
  sums.merge({});
  sums.merge(sums_of({{-4, -2}, {8, kInfinity}}));
  expect_same_sums(sums, plain_sums(std::vector<float>{3, kNan, -4, 8},
                                    std::vector<float>{4, 9, -2, kInfinity}));
}

}  // namespace
}  // namespace quantscope
