#include "core/dumps/match/code_fit.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/dumps/match/refine_encoding.h"
#include "core/dumps/match/value_grid.h"

namespace quantscope::dumps {
namespace {

constexpr float kScale = 0.037F;
constexpr float kZeroPoint = -19;

std::vector<float> some_values(size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0.5F, 1.5F);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

std::vector<float> codes_of(std::vector<float> values, float shift = 0.5F) {
  for (float& value : values) {
    value = std::clamp(std::floor(value / kScale + shift) + kZeroPoint, -128.0F, 127.0F);
  }
  return values;
}

void expect_true_encoding(const Encoding& found, double tolerance) {
  EXPECT_NEAR(found.scales[0] / kScale, 1, tolerance);
  EXPECT_EQ(found.zero_points[0], kZeroPoint);
}

TEST(CodeFit, FindsScaleAndZeroPointThoughSomeCodesSaturate) {
  const std::vector<float> values = some_values(2000);
  const Encoding found = fit_encoding(values, codes_of(values), ElementType::int8);
  expect_true_encoding(found, 0.001);
  EXPECT_TRUE(measure_fit(values, codes_of(values), ValueToCode::of(found), 1).is_tight());
}

TEST(CodeFit, IsNotMovedByAFifthOfWildCodes) {
  const std::vector<float> values = some_values(2000);
  std::vector<float> codes = codes_of(values);
  for (size_t i = 0; i < codes.size(); i += 5) codes[i] = codes[i] > 0 ? -120 : 120;
  const Encoding found = fit_encoding(values, codes, ElementType::int8);
  expect_true_encoding(found, 0.002);
  EXPECT_NEAR(measure_fit(values, codes, ValueToCode::of(found), 1).far, 0.2, 0.01);
}

TEST(CodeFit, TakesTruncationForDriftRatherThanForAnotherScale) {
  const std::vector<float> values = some_values(2000);
  const std::vector<float> codes = codes_of(values, 0);
  const Encoding found = fit_encoding(values, codes, ElementType::int8);
  expect_true_encoding(found, 0.001);
  EXPECT_NEAR(measure_fit(values, codes, ValueToCode::of(found), 1).drift, -0.5, 0.05);
}

TEST(CodeFit, ExplainsNothingOfAnotherTensor) {
  const std::vector<float> values = some_values(2000);
  const std::vector<float> codes = codes_of(some_values(2000, 2));
  const Encoding found = fit_encoding(values, codes, ElementType::int8);
  EXPECT_LT(measure_fit(values, codes, ValueToCode::of(found), 1).explained, 0.05);
  EXPECT_LT(std::abs(concordance(values, codes).overall), 0.1);
}

TEST(CodeFit, ATensorAndItsReluNeverMoveApart) {
  const std::vector<float> values = some_values(500);
  std::vector<float> clamped = values;
  for (float& value : clamped) value = std::max(value, 1.0F);
  EXPECT_EQ(concordance(values, clamped).untied, 1);
  EXPECT_LT(concordance(values, clamped).overall, 0.9);
}

TEST(ValueGrid, IsFoundInDequantizedFloatsAndNotInOthers) {
  std::vector<float> values = some_values(3000);
  EXPECT_EQ(find_grid(Tensor::of({3000}, values), {}).step, 0);
  values = codes_of(values);
  for (float& value : values) value = (value - kZeroPoint) * kScale;
  const ValueGrid grid = find_grid(Tensor::of({3000}, values), {});
  EXPECT_NEAR(grid.step, kScale, 1e-6);
  EXPECT_NEAR(grid.low, std::ranges::min(values), 1e-4);
}

TEST(RefineEncoding, FollowsTheMisfitAndLeavesAloneWhatItIgnores) {
  const Encoding found = refine_encoding(
      one_scale(ElementType::int8, 1, 7),
      [](const Encoding& tried) { return 100 * std::abs(std::log(tried.scales[0] / 3)); });
  EXPECT_NEAR(found.scales[0], 3, 0.01);
  EXPECT_EQ(found.zero_points[0], 7);
}

}  // namespace
}  // namespace quantscope::dumps
