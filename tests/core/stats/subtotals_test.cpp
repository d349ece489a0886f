#include "core/stats/subtotals.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

namespace quantscope {
namespace {

/// Of the 8^height terms from `first` on.
double tree_sum(const std::vector<double>& terms, size_t first, int height) {
  if (height == 0) return first < terms.size() ? terms[first] : 0;
  double sum = 0;
  for (size_t child = 0; child < 8; ++child)
    sum += tree_sum(terms, first + (child << 3 * (height - 1)), height - 1);
  return sum;
}

TEST(Subtotals, GiveOneSumHoweverTheSamplesAreSplit) {
  std::mt19937 random(1);
  size_t order_mattered = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<double> terms(1 + random() % 200);
    Subtotals<double> whole;
    Subtotals<double> stretch;
    for (size_t sample = 0; sample < terms.size(); ++sample) {
      if (random() % (1 + trial % 50) == 0) whole.append(std::exchange(stretch, {}));
      if (random() % 4 == 0) continue;
      terms[sample] =
          std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 20));
      stretch.add(sample, terms[sample]);
    }
    whole.append(stretch);
    ASSERT_EQ(whole.total(), tree_sum(terms, 0, 3)) << trial;
    order_mattered += whole.total() != std::accumulate(terms.begin(), terms.end(), 0.0) ? 1 : 0;
  }
  EXPECT_GT(order_mattered, 200U);
}

TEST(Subtotals, StayFewAndComeBackFromTheirBytes) {
  Subtotals<double> stretch;
  for (size_t sample = 12'345; sample < 112'345; ++sample) stretch.add(sample, 1);
  Packer writer;
  writer(stretch);
  const std::string bytes = std::move(writer).take();
  EXPECT_LT(bytes.size(), 40 * 16U);

  Subtotals<double> read;
  Packer{bytes}(read);
  EXPECT_EQ(read.total(), 100'000);
  EXPECT_THROW(Packer{std::string_view(bytes).substr(0, bytes.size() - 1)}(read), Packer::Mismatch);
}

}  // namespace
}  // namespace quantscope
