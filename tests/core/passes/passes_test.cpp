#include <gmock/gmock.h>

#include "core/passes/simplify.h"
#include "tests/support/onnx_text.h"
#include "tests/support/run_model.h"

namespace quantscope::passes {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

/// The nodes that are left, once the runtime has confirmed that they compute the same.
std::vector<std::string> simplified(const std::string& text) {
  const Model original = model_of(text);
  Model model = original;
  simplify(model, real_runtime());
  const TensorMap inputs = random_inputs(original);
  EXPECT_GT(sqnr_db(outputs_of(original, inputs), outputs_of(model, inputs)), 100);
  EXPECT_EQ(model.graph.outputs, original.graph.outputs);
  return listing(model.graph);
}

std::string with_constants(const std::string& outputs, const std::string& nodes) {
  return "g (float[1, 2, 3, 2] x) => (" + outputs + R"()
    <float[2, 2, 1, 1] w = {1, -2, 3, 4}, float[2] b = {0.5, -1}, float[2] gamma = {2, -3},
     float[2] beta = {1, 4}, float[2] mean = {0.2, 0.7}, float[2] variance = {4, 0.25},
     float[2, 1, 1] column = {3, -5}, float two = {2}, float[2, 2] square = {1, 2, 3, -4}> {)" +
         nodes + "}";
}

TEST(Passes, FoldABatchNormIntoEitherConvolution) {
  for (const std::string op : {"Conv", "ConvTranspose"}) {
    EXPECT_THAT(simplified(with_constants("float[1, 2, 3, 2] y", "c = " + op + R"((x, w)
                  y = BatchNormalization<epsilon = 0.01>(c, gamma, beta, mean, variance))")),
                ElementsAre("y = " + op + "(x, w, w_bias)"));
  }
}

TEST(Passes, FoldAChainOfScalesAndShiftsAroundABatchNorm) {
  EXPECT_THAT(simplified(with_constants("float[1, 2, 3, 2] y", R"(
                c = Conv(x, w, b)
                d = Mul(column, c)
                e = BatchNormalization(d, gamma, beta, mean, variance)
                f = Sub(e, column)
                y = Div(f, two))")),
              ElementsAre("y = Conv(x, w, b)"));
}

TEST(Passes, LeaveOtherReadersOfAFoldedWeightAlone) {
  EXPECT_THAT(simplified(with_constants("float[1, 2, 3, 2] y, float[1, 2, 3, 2] z", R"(
                c = Conv(x, w, b)
                y = Mul(c, column)
                z = Conv(x, w, b))")),
              ElementsAre("y = Conv(x, w_2, b_2)", "z = Conv(x, w, b)"));
}

TEST(Passes, DoNotFoldWhatIsNotAffineByChannel) {
  for (const char* last : {"Mul(c, gamma)", "Div(two, c)", "Sub(column, c)", "Mul(c, c)"}) {
    EXPECT_THAT(simplified(with_constants("float[1, 2, 3, 2] y",
                                          std::string("c = Conv(x, w, b) y = ") + last)),
                SizeIs(2))
        << last;
  }
}

TEST(Passes, DoNotFoldIntoALayerWhoseResultIsNeeded) {
  EXPECT_THAT(simplified(with_constants("float[1, 2, 3, 2] y, float[1, 2, 3, 2] c", R"(
                c = Conv(x, w, b)
                y = BatchNormalization(c, gamma, beta, mean, variance))")),
              SizeIs(2));
}

TEST(Passes, FoldAScaleThroughAMatMulsBias) {
  EXPECT_THAT(simplified(with_constants("float[1, 2, 3, 2] y", R"(
                p = MatMul(x, square)
                q = Add(b, p)
                y = Mul(q, gamma))")),
              ElementsAre("p = MatMul(x, square)", "y = Add(b, p)"));
}

TEST(Passes, DropNoOpsAndKeepTheOutputsNames) {
  EXPECT_THAT(simplified(R"(g (float[2] x) => (float[2] y, float[2] twin, float[2] same) {
                a = Identity(x)
                b = Relu(a)
                c, mask = Dropout(b)
                idle = Neg(c)
                y = Cast<to = 1>(c)
                twin = Identity(c)
                same = Identity(x)
              })"),
              ElementsAre("y = Relu(x)", "twin = Identity(y)", "same = Identity(x)"));
}

TEST(Passes, RedirectWhatASubgraphReads) {
  EXPECT_THAT(simplified(R"(g (float[2] x) => (float[2] y) <float zero = {0}> {
                a = Identity(x)
                sum = ReduceSum<keepdims = 0>(x)
                c = Greater(sum, zero)
                y = If(c) <then_branch = t () => (float[2] p) { p = Neg(a) },
                           else_branch = e () => (float[2] q) { q = Abs(a) }>
              })"),
              SizeIs(3));
}

std::string reshaping(const std::string& rows) {
  return "g (float[" + rows + R"(, 3] x) => (float[?, ?] y)
    <int64[1] first = {0}, int64[1] rest = {-1}, float[3] w = {1, 2, 3}> {
    s = Shape(x)
    n = Gather(s, first)
    target = Concat<axis = 0>(n, rest)
    r = Reshape(x, target)
    v = Sqrt(w)
    y = Mul(r, v)
  })";
}

TEST(Passes, FoldShapesOnlyIfTheyAreFixed) {
  EXPECT_THAT(simplified(reshaping("2")), ElementsAre("r = Reshape(x, target)", "y = Mul(r, v)"));
  EXPECT_THAT(simplified(reshaping("batch")), SizeIs(5));
}

TEST(Passes, TakeTheBranchOfAConstantCondition) {
  EXPECT_THAT(simplified(R"(g (float[2] x) => (float[2] y) <bool c = {0}> {
                y = If(c) <then_branch = t () => (float[2] p) { p = Neg(x) },
                           else_branch = e () => (float[2] q) { q = Abs(x) }>
              })"),
              ElementsAre("y = Abs(x)"));
}

TEST(Passes, DoNotStoreAHugeConstant) {
  EXPECT_THAT(simplified(R"(g (float[1] x) => (float[1024, 1024] y) <int64[2] s = {1024, 1024}> {
                ones = ConstantOfShape<value = float[1] {1}>(s)
                y = Add(ones, x)
              })"),
              SizeIs(2));
}

}  // namespace
}  // namespace quantscope::passes
