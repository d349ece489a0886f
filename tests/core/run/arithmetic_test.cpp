// A model computes as the ONNX standard defines it, whatever shortcuts the runtime knows.

#include <gmock/gmock.h>

#include <limits>

#include "core/graph/onnx/infer_types.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"
#include "tests/support/onnx_text.h"
#include "tests/support/real_runtime.h"

namespace quantscope {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The output y for the input x, with optimizations on and no other tensor exposed.
std::vector<float> run(Model model, const Shape& shape, const std::vector<float>& x) {
  const TensorMap inputs = {{"x", convert(Tensor::of(shape, x), model.graph.element_type("x"))}};
  infer_types(model, inputs);
  const Runner runner(real_runtime(), model, {"y"}, {});
  const Tensor y = Runner::Pass(runner, inputs).get("y");
  EXPECT_FALSE(runner.ran_unoptimized());
  return to_vector<float>(y);
}

std::vector<float> run(const char* text, const std::vector<float>& x) {
  return run(model_of(text), {std::ssize(x)}, x);
}

TEST(HalfPrecision, OverflowsBetweenNodes) {
  EXPECT_THAT(
      run("g (float16[2] x) => (float16[2] y) { square = Mul(x, x) y = Sqrt(square) }", {300, 200}),
      ElementsAre(kInfinity, 200));
}

TEST(HalfPrecision, OverflowsInsideAModelWithFloatInputsAndOutputs) {
  const char* model = R"(g (float[2] x) => (float[2] y) {
    half = Cast<to = 10>(x)
    square = Mul(half, half)
    y = Cast<to = 1>(square)
  })";
  EXPECT_THAT(run(model, {300, 2}), ElementsAre(kInfinity, 4));
}

TEST(HalfPrecision, OverflowsBeforeNodesThatOnlyMoveValues) {
  const char* model = R"(g (float16[2] x) => (float16[] y) <int64[1] first = {0}> {
    square = Mul(x, x)
    same = Identity(square)
    row = Unsqueeze(same, first)
    column = Transpose(row)
    y = Sqrt(column)
  })";
  EXPECT_THAT(run(model, {300, 200}), ElementsAre(kInfinity, 200));
}

TEST(HalfPrecision, RoundsEveryIntermediateResult) {
  // From 2048 on, float16 has even numbers alone, and a tie goes to a multiple of 4.
  const char* model = R"(g (float16[3] x) => (float16[3] y) <float16 large = {26624}> {
    sum = Add(x, large)
    y = Sub(sum, large)
  })";
  EXPECT_THAT(run(model, {1, 1.5, 3}), ElementsAre(0, 2, 4));
}

TEST(HalfPrecision, RoundsBfloat16Likewise) {
  // 17280 is the bits of 256, where bfloat16's steps grow to 2.
  const char* model = R"(g (bfloat16[3] x) => (bfloat16[3] y) <bfloat16 large = {17280}> {
    sum = Add(x, large)
    y = Sub(sum, large)
  })";
  EXPECT_THAT(run(model, {1, 1.5, 3}), ElementsAre(0, 2, 4));
}

TEST(HalfPrecision, AccumulatesWithinANodeInFloat32) {
  EXPECT_THAT(run("g (float16[3] x) => (float16[1] y) { y = ReduceSum(x) }", {2048, 1, 1}),
              ElementsAre(2050));
}

TEST(HalfPrecision, LeavesResultsOfOtherTypesAlone) {
  EXPECT_THAT(run("g (float16[3] x) => (int64[1] y) { y = ArgMax(x) }", {1, 3, 2}), ElementsAre(1));
}

TEST(HalfPrecision, OverflowsInsideALoop) {
  const char* model = R"(g (float16[2] x) => (float16[2] y) <int64 once = {1}> {
    negative = Neg(x)
    y = Loop(once, , negative)
    <body = b (int64 i, bool go, float16[2] v) => (bool on, float16[2] root) {
      on = Identity(go)
      square = Mul(v, x)
      positive = Neg(square)
      root = Sqrt(positive)
    }>
  })";
  EXPECT_THAT(run(model, {300, 200}), ElementsAre(kInfinity, 200));
}

/// Sums of 64 products 255 · 127. Kernels for x86 without VNNI add neighbouring products in 16
/// bits, which saturate at 32767 instead of reaching 64770.
class IntegerKernels : public testing::TestWithParam<int64_t> {
 protected:
  static constexpr int64_t kTerms = 64;
  static constexpr float kSum = kTerms * 255 * 127;

  /// With the constant w, of this shape, filled with 127.
  static std::vector<float> run_on(const Shape& x, const Shape& w, const std::string& type,
                                   const std::string& nodes) {
    Model model = model_of("g (uint8[] x) => (" + type + R"([] y)
      <int8 w = {0}, float one = {1}, float step = {16320}, uint8 u0 = {0}, int8 s0 = {0}> {)" +
                           nodes + "}");
    model.graph.constants["w"] = Tensor::of(w, std::vector<int8_t>(element_count(w), 127));
    return run(std::move(model), x, std::vector<float>(element_count(x), 255));
  }
  static std::vector<float> multiply(const std::string& type, const std::string& nodes) {
    return run_on({4, kTerms}, {kTerms, GetParam()}, type, nodes);
  }
};

// Weights travel inside the model if they are small, and beside it otherwise.
INSTANTIATE_TEST_SUITE_P(Columns, IntegerKernels, testing::Values(16, 128));

TEST_P(IntegerKernels, DoNotSaturateInMatMulInteger) {
  EXPECT_THAT(multiply("int32", "y = MatMulInteger(x, w, u0, s0)"), Each(kSum));
}

TEST_P(IntegerKernels, DoNotSaturateWithoutZeroPoints) {
  EXPECT_THAT(multiply("int32", "y = MatMulInteger(x, w)"), Each(kSum));
}

TEST_P(IntegerKernels, DoNotSaturateInQLinearMatMul) {
  // The output's step is 64 · 255.
  EXPECT_THAT(multiply("uint8", "y = QLinearMatMul(x, one, u0, w, one, s0, step, u0)"), Each(127));
}

TEST_P(IntegerKernels, KeepTheMeaningOfSharedWeightsWithAZeroPoint) {
  // Each product is 255 · (127 − 100).
  EXPECT_THAT(multiply("uint8", R"(
    hundred = Constant<value = int8 {100}>()
    a = QLinearMatMul(x, one, u0, w, one, hundred, step, u0)
    b = QLinearMatMul(x, one, u0, w, one, hundred, step, u0)
    y = Add(a, b))"),
              Each(54));
}

TEST_P(IntegerKernels, DoNotSaturateInQLinearConv) {
  EXPECT_THAT(run_on({1, kTerms, 2, 2}, {GetParam(), kTerms, 1, 1}, "uint8",
                     "y = QLinearConv(x, one, u0, w, one, s0, step, u0)"),
              Each(127));
}

TEST_P(IntegerKernels, DoNotSaturateInDynamicQuantization) {
  EXPECT_THAT(multiply("float", R"(
    numbers = Cast<to = 1>(x)
    codes, scale, zero = DynamicQuantizeLinear(numbers)
    scales = Mul(scale, one)
    sums = MatMulInteger(codes, w, zero, s0)
    wide = Cast<to = 1>(sums)
    y = Mul(wide, scales))"),
              Each(kSum));
}

TEST_P(IntegerKernels, AreNotFusedFromQdq) {
  EXPECT_THAT(multiply("uint8", R"(
    a = DequantizeLinear(x, one, u0)
    b = DequantizeLinear(w, one, s0)
    product = MatMul(a, b)
    y = QuantizeLinear(product, step, u0))"),
              Each(127));
}

TEST(QuantizersInARow, BothRound) {
  // 1.4 becomes 1, and then 0 as a tie; the second quantizer alone would make it 2.
  const char* model = R"(g (float[1] x) => (float[1] y)
    <float one = {1}, float two = {2}, uint8 zero = {0}> {
    a = QuantizeLinear(x, one, zero)
    b = DequantizeLinear(a, one, zero)
    c = QuantizeLinear(b, two, zero)
    d = DequantizeLinear(c, two, zero)
    y = Neg(d)
  })";
  EXPECT_THAT(run(model, {1.4}), ElementsAre(0));
}

}  // namespace
}  // namespace quantscope
