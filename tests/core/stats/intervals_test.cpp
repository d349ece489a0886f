#include "core/stats/intervals.h"

#include <gtest/gtest.h>

#include <random>

namespace quantscope {
namespace {

// From Newcombe, "Two-sided confidence intervals for the single proportion" (1998), method 3.
TEST(Intervals, WilsonsArePublishedOnes) {
  EXPECT_NEAR(wilson_interval(81.0 / 263, 263).min, 0.2553, 1e-4);
  EXPECT_NEAR(wilson_interval(81.0 / 263, 263).max, 0.3662, 1e-4);
  EXPECT_EQ(wilson_interval(0, 20).min, 0);
  EXPECT_NEAR(wilson_interval(0, 20).max, 0.1611, 1e-4);
  EXPECT_NEAR(wilson_interval(1.0 / 29, 29).max, 0.1718, 1e-4);
}

TEST(Intervals, ScoresOfZeroAndOneGiveWilsons) {
  ScoreTally first;
  ScoreTally second;
  for (int i = 0; i < 263; ++i) (i % 2 == 0 ? first : second).add(i < 81 ? 1 : 0);
  first.append(second);
  EXPECT_NEAR(first.interval_around(81.0 / 263).min, 0.2553, 1e-4);
  EXPECT_NEAR(first.interval_around(81.0 / 263).max, 0.3662, 1e-4);
}

TEST(Intervals, ManyAnswersInOneSampleAreOneTrial) {
  ScoreTally tally;
  tally.add(1, 5000);
  EXPECT_LT(tally.interval_around(1).min, 0.25);
}

TEST(Intervals, CoverTheMeanOfScoresThatRarelyFail) {
  std::mt19937 random(1);  // NOLINT(*-msc51-cpp,*-msc32-c): the same cases in every run
  constexpr double kMean = 0.95 * 0.98;
  int covered = 0;
  for (int run = 0; run < 1000; ++run) {
    ScoreTally tally;
    double sum = 0;
    for (int i = 0; i < 40; ++i) {
      const double score = random() % 20 == 0 ? 0 : 0.98;
      tally.add(score);
      sum += score;
    }
    const auto [low, high] = tally.interval_around(sum / 40);
    covered += low <= kMean && kMean <= high ? 1 : 0;
  }
  EXPECT_GE(covered, 930);
}

TEST(Intervals, APairedDropNeedsSeveralLosses) {
  EXPECT_LT(paired_interval(1, 0, 32).min, 0);
  EXPECT_GT(paired_interval(8, 0, 32).min, 0);
  EXPECT_LT(paired_interval(8, 6, 32).min, 0);
  EXPECT_LT(paired_interval(0, 8, 32).max, 0);
}

}  // namespace
}  // namespace quantscope
