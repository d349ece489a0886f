#include "core/run/runner.h"

#include <gmock/gmock.h>

#include "core/run/branch_finder.h"
#include "core/tensor/convert.h"
#include "native/platform/threads.h"
#include "tests/support/onnx_text.h"
#include "tests/support/real_runtime.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Names = std::vector<std::string>;

/// The real runtime, watched.
class WatchedRuntime final : public Runtime {
 public:
  std::string description() const override { return "watched"; }
  std::unique_ptr<Session> create_session(const SessionRequest& request) const override {
    if (refuses_to_optimize && request.optimize) throw RuntimeError("an optimizer failed");
    ++sessions;
    weights += request.weights.size();
    return real_runtime().create_session(request);
  }

  bool refuses_to_optimize = false;
  mutable std::atomic<int> sessions = 0;
  mutable std::atomic<size_t> weights = 0;
};

constexpr RunOptions kTensorByTensor = {.segment_bytes = 1};

std::vector<float> get(Runner::Pass& pass, const std::string& name) {
  return to_vector<float>(pass.get(name));
}

class Residual : public testing::Test {
 protected:
  const Model residual = typed_model_of(R"(g (float[2] x) => (float[2] y) <float two = {2}> {
    a = Mul(x, two)
    unwanted = Neg(a)
    b = Relu(unwanted)
    c = Sub(b, unwanted)
    y = Sum(a, c, x)
  })");
  const Names all_wanted = {"x", "two", "a", "b", "c", "y"};
  const TensorMap sample = {{"x", Tensor::of<float>({2}, {1, -3})}};
  WatchedRuntime watched;
};

TEST_F(Residual, GivesTheSameTensorsHoweverItIsCut) {
  // Four tensors of 8 bytes are computed.
  for (const auto& [budget, segments] : {std::pair{32, 1}, {31, 2}, {16, 2}, {8, 4}, {0, 4}}) {
    SCOPED_TRACE(budget);
    WatchedRuntime runtime;
    const Runner runner(runtime, residual, all_wanted,
                        {.segment_bytes = static_cast<uint64_t>(budget)});
    Runner::Pass pass(runner, sample);
    EXPECT_THAT(get(pass, "x"), ElementsAre(1, -3));
    EXPECT_THAT(get(pass, "two"), ElementsAre(2));
    EXPECT_THAT(get(pass, "a"), ElementsAre(2, -6));
    EXPECT_THAT(get(pass, "b"), ElementsAre(0, 6));
    EXPECT_THAT(get(pass, "c"), ElementsAre(2, 0));
    EXPECT_THAT(get(pass, "y"), ElementsAre(5, -9));
    EXPECT_EQ(runtime.sessions, segments);
    EXPECT_FALSE(runner.ran_unoptimized());
  }
}

TEST(HeavyModel, RunsInStretchesOnWeightsThatNoSessionCopies) {
  Model model = typed_model_of(R"(g (float[1, 8192] x) => (float[1, 8192] y)
      <float scale = {0.5}, int8[1] u = {0}, int8[1] v = {0}> {
    first = DequantizeLinear(u, scale)
    second = DequantizeLinear(v, scale)
    hidden = MatMul(x, first)
    y = MatMul(hidden, second)
  })");
  constexpr int64_t kWidth = 8192;
  Tensor doubling = Tensor::zeros(ElementType::int8, {kWidth, kWidth});
  for (int64_t i = 0; i < kWidth; ++i) doubling.writable<int8_t>()[i * kWidth + i] = 4;
  model.graph.constants["u"] = model.graph.constants["v"] = doubling;
  model.graph.types.clear();
  WatchedRuntime runtime;
  const Runner runner(runtime, model, {"y"}, {});
  const TensorMap sample = {{"x", Tensor::of({1, kWidth}, std::vector(kWidth, 3.0F))}};
  Runner::Pass pass(runner, sample);
  EXPECT_EQ(get(pass, "y"), std::vector(kWidth, 12.0F));
  EXPECT_EQ(runtime.sessions, 2);
  EXPECT_EQ(runtime.weights, 0U);
}

TEST(LightModel, LooksUpItsEmbeddingsInPlaceAndCopiesItsWeights) {
  Model model = typed_model_of(R"(g (int64[1] id) => (float[1, 512] y)
      <float[1] table = {0}, float[1] weight = {0}> {
    row = Gather(table, id)
    y = MatMul(row, weight)
  })");
  constexpr int64_t kWidth = 512;
  Tensor diagonal = Tensor::zeros(ElementType::float32, {kWidth, kWidth});
  for (int64_t i = 0; i < kWidth; ++i) diagonal.writable<float>()[i * kWidth + i] = 3;
  model.graph.constants["table"] = model.graph.constants["weight"] = diagonal;
  model.graph.types.clear();
  WatchedRuntime runtime;
  const Runner runner(runtime, model, {"y"}, {});
  const TensorMap sample = {{"id", Tensor::of<int64_t>({1}, {7})}};
  Runner::Pass pass(runner, sample);
  std::vector<float> expected(kWidth);
  expected[7] = 9;
  EXPECT_EQ(get(pass, "y"), expected);
  EXPECT_EQ(runtime.weights, 1U);
}

TEST_F(Residual, GivesTensorsThatAreWantedAgainstTheGraphsOrder) {
  const Runner runner(watched, residual, {"y", "a", "y"}, kTensorByTensor);
  Runner::Pass pass(runner, sample);
  EXPECT_THAT(get(pass, "y"), ElementsAre(5, -9));
  EXPECT_THAT(get(pass, "a"), ElementsAre(2, -6));
}

TEST_F(Residual, RunsASegmentOnlyWhenItIsNeeded) {
  const Runner runner(watched, residual, all_wanted, kTensorByTensor);
  Runner::Pass pass(runner, sample);
  EXPECT_EQ(watched.sessions, 0);
  pass.start();
  EXPECT_EQ(watched.sessions, 1);
  pass.get("c");
  EXPECT_EQ(watched.sessions, 3);
}

TEST_F(Residual, FreesADroppedTensorOnceNoSegmentNeedsIt) {
  const Runner runner(watched, residual, all_wanted, kTensorByTensor);
  Runner::Pass pass(runner, sample);
  const std::weak_ptr a = pass.get("a").raw().data;
  const std::weak_ptr b = pass.get("b").raw().data;
  const std::weak_ptr c = pass.get("c").raw().data;
  pass.drop("a");
  pass.drop("b");
  EXPECT_FALSE(a.expired());
  EXPECT_TRUE(b.expired());
  pass.get("y");
  EXPECT_TRUE(a.expired());
  EXPECT_FALSE(c.expired());
}

TEST_F(Residual, AsksItsFeedOnceForAnInputThatSeveralSegmentsRead) {
  const Runner runner(watched, residual, {"a", "y"}, kTensorByTensor);
  Names asked;
  Runner::Pass pass(runner, [&](const std::string& name) {
    asked.push_back(name);
    return sample.at(name);
  });
  pass.fetch("x");
  EXPECT_THAT(asked, ElementsAre("x"));
  pass.get("y");
  pass.fetch("x");
  EXPECT_THAT(asked, ElementsAre("x"));
}

TEST_F(Residual, SharesItsSessionsBetweenThreads) {
  const Runner runner(watched, residual, all_wanted, kTensorByTensor);
  std::atomic<int> next = 1;
  native::Threads(4).run(4, [&] {
    const auto value = static_cast<float>(next++);
    const TensorMap inputs = {{"x", Tensor::of<float>({2}, {value, -value})}};
    Runner::Pass pass(runner, inputs);
    EXPECT_THAT(get(pass, "y"), ElementsAre(5 * value, -3 * value));
  });
  EXPECT_EQ(watched.sessions, 4);
}

TEST_F(Residual, FallsBackToRunningUnoptimizedAndSaysSo) {
  watched.refuses_to_optimize = true;
  const Runner runner(watched, residual, {"y"}, {});
  Runner::Pass pass(runner, sample);
  EXPECT_THAT(get(pass, "y"), ElementsAre(5, -9));
  EXPECT_TRUE(runner.ran_unoptimized());
}

TEST_F(Residual, BlamesDataThatDoesNotFitOnTheDataAlone) {
  const Runner runner(watched, residual, {"y"}, {});
  const TensorMap inputs = {{"x", Tensor::of<float>({3}, {1, 2, 3})}};
  try {
    Runner::Pass(runner, inputs).start();
    FAIL() << "nothing was thrown";
  } catch (const RuntimeError& error) {
    EXPECT_EQ(dynamic_cast<const ModelRefused*>(&error), nullptr) << error.what();
  }
}

/// The last wanted tensor of a model with the input x, cut after each of them.
std::vector<float> run_cut(const Model& model, const Names& wanted, const std::vector<float>& x) {
  const Runner runner(real_runtime(), model, wanted, kTensorByTensor);
  const TensorMap inputs = {{"x", Tensor::of({std::ssize(x)}, x)}};
  return to_vector<float>(Runner::Pass(runner, inputs).get(wanted.back()));
}

TEST(Runner, NamesAnOperatorThatTheRuntimeLacks) {
  const Model model = model_of("g (float[1] x) => (float[1] y) { y = test.quantscope.Odd(x) }");
  EXPECT_THAT([&] { run_cut(model, {"y"}, {1}); }, ThrowsMessage<ModelRefused>(HasSubstr("Odd")));
}

TEST(Runner, CutsBehindAnOperatorThatInferenceDoesNotKnow) {
  const Model model = typed_model_of(R"(g (float[3] x) => (float[3] y) {
    rounded = test.quantscope.RoundToQuarters(x)
    y = Neg(rounded)
  })");
  EXPECT_THAT(run_cut(model, {"x", "rounded", "y"}, {0.125, 0.375, 0.8}),
              ElementsAre(0, -0.5, -0.75));
}

TEST(Runner, RunsACubicResizeBetweenTransposesAfterACut) {
  const Model model = typed_model_of(R"(g (float[32] x) => (float[1, 2, 2, 2] y)
    <int64[4] grid = {1, 4, 4, 2}, int64[4] halved = {1, 2, 2, 2}> {
    positions = Reshape(x, grid)
    planes = Transpose<perm = [0, 3, 1, 2]>(positions)
    resized = Resize<mode = "cubic">(planes, , , halved)
    y = Transpose<perm = [0, 2, 3, 1]>(resized)
  })");
  EXPECT_THAT(run_cut(model, {"positions", "y"}, std::vector<float>(32, 3)),
              testing::Each(testing::FloatNear(3, 1e-5)));
}

TEST(Runner, CutsBetweenTheOutputsOfOneNode) {
  const Model model = typed_model_of(R"(g (float[2] x) => (float[1] y) {
    left, right = Split<num_outputs = 2>(x)
    y = Sub(left, right)
  })");
  EXPECT_THAT(run_cut(model, {"left", "right", "y"}, {5, 3}), ElementsAre(2));
}

TEST(Runner, ComputesSequencesAndStringsAgainInsteadOfPassingThemOn) {
  const Model model = typed_model_of(R"(g (float[2] x) => (float[4] y) {
    text = Cast<to = 8>(x)
    parsed = Cast<to = 1>(text)
    list = SequenceConstruct(parsed, x)
    y = ConcatFromSequence<axis = 0>(list)
  })");
  EXPECT_THAT(run_cut(model, {"text", "list", "y"}, {1, 2}), ElementsAre(1, 2, 1, 2));
}

TEST(Runner, RunsAScanWhoseResultsHaveADeclaredShapeAlone) {
  const Model model = typed_model_of(R"(g (float[2] x) => (float[2] y) {
    y = Scan(x) <num_scan_inputs = 1, body = b (float each) => (float rounded) {
      rounded = test.quantscope.RoundToQuarters(each)
    }>
  })");
  EXPECT_THAT(run_cut(model, {"y"}, {0.3, 0.8}), ElementsAre(0.25, 0.75));
}

TEST(Runner, RunsABranchThatYieldsAConstant) {
  const Model model = typed_model_of(R"(g (float[1] x) => (float[1] y) {
    c = Cast<to = 9>(x)
    y = If(c) <then_branch = t () => (float[1] p) { p = Constant<value_floats = [7.0]>() },
               else_branch = e () => (float[1] q) { q = Neg(x) }>
  })");
  EXPECT_THAT(run_cut(model, {"c", "y"}, {1}), ElementsAre(7));
}

TEST(EstimateBytes, TakesATensorOfUnknownShapeToBeAsLargeAsItsLargestSource) {
  const Model model = typed_model_of(R"(g (float[10] x, float[3] small) => (float[] y) {
    half = Cast<to = 10>(x)
    unknown = test.quantscope.Odd(small, half)
    y = Neg(unknown)
  })");
  EXPECT_THAT(estimate_bytes(model.graph, Names{"small", "half", "unknown", "y"}),
              ElementsAre(12, 20, 40, 40));
}

constexpr const char* kNestedIfs = R"(g (float[n] x) => (float[n] y) <float zero = {0}> {
  positive = Greater(x, zero)
  y = If(positive) <
    then_branch = t () => (float[n] p) <float ten = {10}> {
      doubled = Add(x, x)
      large = Greater(doubled, ten)
      p = If(large) <then_branch = tt () => (float[n] r) { r = Sqrt(x) },
                     else_branch = te () => (float[n] r) { r = Exp(x) }>
    },
    else_branch = e () => (float[n] p) { p = Neg(x) }>
})";

TEST(BranchFinder, FollowsNestedIfsWithOneSessionForEachCondition) {
  const Model model = model_of(kNestedIfs);
  const WatchedRuntime runtime;
  const BranchFinder finder(runtime, model, {});
  const auto taken_by = [&](float x) {
    return finder.taken_by({{"x", Tensor::of<float>({1}, {x})}});
  };
  EXPECT_EQ(taken_by(-1), (Branches{{"y", false}}));
  EXPECT_EQ(taken_by(6), (Branches{{"y", true}, {"p", true}}));
  EXPECT_EQ(taken_by(4), (Branches{{"y", true}, {"p", false}}));
  EXPECT_EQ(runtime.sessions, 2);
}

TEST(BranchFinder, RefusesAConditionOfSeveralElements) {
  const Model model = model_of(kNestedIfs);
  const BranchFinder finder(real_runtime(), model, {});
  EXPECT_THAT([&] { finder.taken_by({{"x", Tensor::of<float>({2}, {1, 2})}}); },
              ThrowsMessage<RuntimeError>(HasSubstr("'y' has the shape [2]")));
}

TEST(BranchFinder, RunsNothingForConditionsThatAreInputsOrConstants) {
  const Model model = model_of(R"(g (bool c, float x) => (float y, float z) <bool no = {0}> {
    y = If(c) <then_branch = t () => (float r) { r = Neg(x) },
               else_branch = e () => (float r) { r = Abs(x) }>
    z = If(no) <then_branch = t () => (float r) { r = Neg(x) },
                else_branch = e () => (float r) { r = Abs(x) }>
  })");
  const WatchedRuntime runtime;
  const TensorMap inputs = {{"c", Tensor::from_bytes(ElementType::boolean, {}, "\1")}};
  EXPECT_EQ(BranchFinder(runtime, model, {}).taken_by(inputs),
            (Branches{{"y", true}, {"z", false}}));
  EXPECT_EQ(runtime.sessions, 0);
}

}  // namespace
}  // namespace quantscope
