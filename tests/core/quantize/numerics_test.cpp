#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/calibrate/range_search.h"
#include "core/quantize/algorithms/feedback_rounding.h"
#include "core/quantize/algorithms/patches.h"
#include "tests/support/onnx_text.h"
#include "tests/support/run_model.h"

namespace quantscope::quantize {
namespace {

using testing::FloatNear;
using testing::Pointwise;

Range range_of_gaussian(calibrate::Method method, ElementType type) {
  std::mt19937 random(5);
  std::normal_distribution<float> normal;
  std::vector<float> values(1'000'000);
  for (float& value : values) value = normal(random);
  FloatHistogram histogram{.mantissa_bits = 6, .bins = 1024};
  histogram.add(values);
  const calibrate::Density::Part part{&histogram};
  return calibrate::choose_range(calibrate::Density({&part, 1}), {method, 0.99},
                                 {type, /*symmetric=*/true}, {-INFINITY, INFINITY});
}

TEST(RangeSearch, FindsTheGaussiansKnownLimits) {
  EXPECT_NEAR(range_of_gaussian(calibrate::Method::percentile, ElementType::int8).max, 2.326, 0.02);
  // Max (1960): the best uniform quantizer of 16 levels has steps of 0.3352.
  EXPECT_NEAR(range_of_gaussian(calibrate::Method::mse, ElementType::int4).max / 7, 0.3352, 0.02);
}

TEST(Patches, TimesTheWeightsAreTheConvolution) {
  for (const std::string geometry :
       {"strides = [2, 1], pads = [1, 0, 2, 1], dilations = [1, 2]",
        "strides = [2, 3], auto_pad = \"SAME_LOWER\"", "auto_pad = \"SAME_UPPER\""}) {
    const Model model = model_of(R"(g (float[2, 2, 5, 7] x) => (float[?, ?, ?, ?] y)
      <float[1, 2, 3, 2] w = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}> { y = Conv<)" +
                                 geometry + ">(x, w) }");
    const TensorMap inputs = random_inputs(model);
    const LinearLayer layer =
        LinearLayer::of(model.graph.nodes[0], GraphIndex(model.graph)).value();
    const std::vector<Tensor> samples = {inputs.at("x")};
    const std::vector<float> patches =
        Patches(layer, model.graph, samples, SIZE_MAX).gather(samples, 0, 2);
    const std::span<const float> weights = layer.weight(model.graph).values<float>();
    std::vector<float> products;
    for (size_t at = 0; at < patches.size(); at += weights.size()) {
      products.push_back(std::inner_product(weights.begin(), weights.end(), &patches[at], 0.0F));
    }
    EXPECT_THAT(products, Pointwise(FloatNear(1e-4), outputs_of(model, inputs))) << geometry;

    const std::vector<float> mean = mean_patch(layer, model.graph, samples[0]);
    EXPECT_NEAR(std::inner_product(weights.begin(), weights.end(), mean.begin(), 0.0F),
                std::reduce(products.begin(), products.end()) / static_cast<float>(products.size()),
                1e-4)
        << geometry;
  }
}

TEST(FeedbackRounding, BeatsTheNearestCodesOnCorrelatedInputs) {
  constexpr size_t kSize = 200;
  constexpr size_t kPatches = 3000;
  std::mt19937 random(7);
  std::normal_distribution<float> normal;
  RoundingProblem problem{.rows = 1, .grids = {{0.5F, -8, 7}}};
  while (problem.weights.size() < kSize) problem.weights.push_back(normal(random));
  for (float level = 0; problem.exact_patches.size() < kSize * kPatches;) {
    level = 0.98F * level + 0.2F * normal(random);
    problem.exact_patches.push_back(level + 1);
  }
  problem.exact_patches.insert(problem.exact_patches.end(), kSize, 1);
  problem.sample_means = 1;
  problem.noisy_patches = problem.exact_patches;
  const auto error_with = [&](const std::vector<float>& weights, float shift) {
    double sum = 0;
    for (size_t patch = 0; patch < kPatches; ++patch) {
      double miss = shift;
      for (size_t i = 0; i < kSize; ++i) {
        miss += (weights[i] - problem.weights[i]) * problem.exact_patches[patch * kSize + i];
      }
      sum += miss * miss;
    }
    return sum;
  };

  const RoundedRows rounded =
      round_with_feedback(problem, MatrixProducts(real_runtime()), CallingThread());
  std::vector<float> nearest = problem.weights;
  for (float& weight : nearest) weight = std::nearbyint(weight * 2) / 2;
  for (const float weight : rounded.weights) EXPECT_EQ(weight * 2, std::nearbyint(weight * 2));
  EXPECT_LT(error_with(rounded.weights, rounded.bias_shifts[0]), error_with(nearest, 0) / 5);
}

}  // namespace
}  // namespace quantscope::quantize
