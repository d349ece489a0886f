#include "core/encodings/lifting/lift.h"

#include <gmock/gmock.h>

#include "core/encodings/form.h"
#include "core/encodings/lifting/isolate.h"
#include "core/encodings/lifting/weights.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"
#include "tests/support/onnx_text.h"
#include "tests/support/real_runtime.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using enum ElementType;

// One MatMul in each form. Its weights are [[1, 4], [3, 8]].

constexpr const char* kQdq = R"(g (float[1, 2] x) => (float[1, 2] y)
  <float xs = {0.5}, uint8 xz = {10}, float ys = {2}, int8 yz = {-3},
   int8[2, 2] wq = {1, 2, 3, 4}, float[2] ws = {1, 2}> {
  xq = QuantizeLinear(x, xs, xz)
  xd = DequantizeLinear(xq, xs, xz)
  w = DequantizeLinear<axis = 1>(wq, ws)
  product = MatMul(xd, w)
  yq = QuantizeLinear(product, ys, yz)
  y = DequantizeLinear(yq, ys, yz)
})";

constexpr const char* kQOperator = R"(g (float[1, 2] x) => (float[2, 1] y)
  <float xs = {0.5}, uint8 xz = {10}, float ys = {2}, uint8 yz = {3},
   int8[2, 2] w = {1, 2, 3, 4}, float[2] ws = {1, 2}, int8[2] wz = {0, 0}> {
  xq = QuantizeLinear(x, xs, xz)
  product = QLinearMatMul(xq, xs, xz, w, ws, wz, ys, yz)
  turned = Transpose(product)
  y = DequantizeLinear(turned, ys, yz)
})";

constexpr const char* kDynamicForm = R"(g (float[1, 2] x) => (float[1, 2] y)
  <int8[2, 2] w = {1, 2, 3, 4}, float[2] ws = {1, 2}, int8[2] wz = {0, 0}> {
  xq, xs, xz = DynamicQuantizeLinear(x)
  scales = Mul(xs, ws)
  sums = MatMulInteger(xq, w, xz, wz)
  wide = Cast<to = 1>(sums)
  y = Mul(wide, scales)
})";

constexpr const char* kHalf = R"(g (float[1, 2] x) => (float[1, 2] y)
  <float16[2, 2] w = {15360, 17408, 16896, 18432}> {
  half = Cast<to = 10>(x)
  product = MatMul(half, w)
  y = Cast<to = 1>(product)
})";

constexpr const char* kQuantizedAsItRuns = R"(g (float[1, 2] x) => (float[1, 2] y)
  <float[2, 2] precise = {1.2, 3.9, 2.6, 8.4}, float one = {1}, int8 zero = {0}> {
  wq = QuantizeLinear(precise, one, zero)
  w = DequantizeLinear(wq, one, zero)
  y = MatMul(x, w)
})";

// A row of 16 packed codes for each column, around the zero point 8: 0xb9 is 1 and 3.
constexpr const char* kNBits = R"(g (float[1, 2] x) => (float[1, 2] y)
  <uint8[2, 1, 8] w = {185, 0, 0, 0, 0, 0, 0, 0, 202, 0, 0, 0, 0, 0, 0, 0}, float[2] ws = {1, 2}> {
  y = com.microsoft.MatMulNBits<K = 2, N = 2, bits = 4, block_size = 16>(x, w, ws)
})";

constexpr const char* kFloat = R"(g (float[1, 2] x) => (float[1, 2] y)
  <float[2, 2] turned = {1, 3, 4, 8}> {
  w = Transpose(turned)
  y = MatMul(x, w)
})";

Lifted lifted_of(std::string_view text) { return lift(typed_model_of(text).graph); }

TEST(FormOf, NamesEachForm) {
  const auto form = [](const char* text) { return form_name(form_of(model_of(text).graph)); };
  EXPECT_EQ(form(kFloat), "float32");
  EXPECT_EQ(form(kHalf), "float16");
  EXPECT_EQ(form(kQdq), "Q/DQ");
  EXPECT_EQ(form(kQOperator), "QOperator");
  EXPECT_EQ(form(kDynamicForm), "dynamic");
  EXPECT_EQ(form(kQuantizedAsItRuns), "weights only");
  EXPECT_EQ(form(kNBits), "weights only");
}

TEST(Weights, AreReadAsTheNodeSeesThemInEveryForm) {
  for (const char* text :
       {kFloat, kHalf, kQdq, kQOperator, kDynamicForm, kQuantizedAsItRuns, kNBits}) {
    SCOPED_TRACE(text);
    const Model model = typed_model_of(text);
    const Lifted lifted = lift(model.graph);
    const Tensor values = Weights(real_runtime(), model, lifted).read("w").value().values();
    EXPECT_EQ(values.shape(), (Shape{2, 2}));
    EXPECT_THAT(to_vector<float>(values), ElementsAre(1, 4, 3, 8));
  }
}

TEST(Lift, FoldsQdqIntoATable) {
  const Lifted lifted = lifted_of(kQdq);
  EXPECT_THAT(listing(lifted.graph), ElementsAre("product = MatMul(x, w)"));
  EXPECT_THAT(lifted.graph.outputs, ElementsAre("product"));
  EXPECT_EQ(lifted.stored.at("x").encoding, (Encoding{uint8, {0.5}, {10}}));

  const Stored& product = lifted.stored.at("product");
  EXPECT_EQ(product.name, "y");
  EXPECT_EQ(product.tap, "yq");
  EXPECT_EQ(product.encoding, (Encoding{int8, {2}, {-3}}));
  EXPECT_EQ(product.quantizer.size(), 2U);

  const Stored& weight = lifted.stored.at("w");
  EXPECT_EQ(weight.name, "wq");
  EXPECT_EQ(weight.encoding, (Encoding{int8, {1, 2}, {0, 0}, 1}));
  EXPECT_EQ(lifted.graph.types.at("w").shape, (Shape{2, 2}));
}

TEST(Lift, GivesAQuantizerToATensorOnlyIfAllItsReadersHaveIt) {
  const auto stored_input = [](const std::string& second_reader) {
    const std::string start = R"(g (float[1] x) => (float[1] y) <float s = {0.5}, float t = {2}> {
      q = QuantizeLinear(x, s)
      a = DequantizeLinear(q, s)
      y = Add(a, b))";
    return lifted_of(start + second_reader + "}").stored.at("x");
  };
  EXPECT_EQ(stored_input("r = QuantizeLinear(x, s) b = DequantizeLinear(r, s)").tap, "q");
  EXPECT_EQ(stored_input("r = QuantizeLinear(x, t) b = DequantizeLinear(r, t)").tap, "x");
  EXPECT_EQ(stored_input("b = Neg(x)").tap, "x");
}

TEST(Lift, TurnsIntegerOperatorsIntoFloatOnesAndFollowsTheirCodes) {
  const Lifted lifted = lifted_of(kQOperator);
  EXPECT_THAT(listing(lifted.graph),
              ElementsAre("product = MatMul(x, w)", "turned = Transpose(product)"));
  for (const char* name : {"product", "turned"}) {
    const Stored& stored = lifted.stored.at(name);
    EXPECT_EQ(stored.tap, name);
    EXPECT_THAT(stored.encoding.value().scales, ElementsAre(2));
    EXPECT_THAT(stored.encoding.value().zero_points, ElementsAre(3));
  }
}

TEST(Lift, ScalesABiasByTheProductOfTwoScales) {
  const Lifted lifted = lifted_of(R"(g (uint8[1, 1, 1, 1] x) => (uint8[] y)
    <float xs = {0.5}, uint8 z = {0}, int8[2, 1, 1, 1] w = {1, 1}, float[2] ws = {1, 4},
     int8[2] wz = {0, 0}, int32[2] b = {10, 10}> {
    y = QLinearConv(x, xs, z, w, ws, wz, xs, z, b)
  })");
  EXPECT_THAT(listing(lifted.graph), ElementsAre("y = Conv(x, w, b)"));
  EXPECT_EQ(lifted.encodings.at("w").axis, 0);
  EXPECT_EQ(lifted.encodings.at("b").type, int32);
  EXPECT_THAT(lifted.encodings.at("b").scales, ElementsAre(0.5, 2));
}

TEST(Lift, TakesDynamicQuantizationAsPartOfItsLayer) {
  const Lifted lifted = lifted_of(kDynamicForm);
  EXPECT_THAT(listing(lifted.graph), ElementsAre("y = MatMul(x, w)"));
  EXPECT_EQ(lifted.stored.at("x").tap, "x");
  EXPECT_THAT(lifted.stored.at("x").quantizer, IsEmpty());
  EXPECT_EQ(lifted.stored.at("w").narrowed_to, int8);
}

TEST(Lift, TakesCastsBetweenFloatsAsNarrowing) {
  const Lifted lifted = lifted_of(kHalf);
  EXPECT_THAT(listing(lifted.graph), ElementsAre("product = MatMul(x, w)"));
  EXPECT_THAT(lifted.encodings, IsEmpty());
  for (const char* name : {"x", "w", "product"}) {
    EXPECT_EQ(lifted.stored.at(name).narrowed_to, float16) << name;
  }
}

TEST(Lift, KeepsACastToIntegers) {
  EXPECT_THAT(listing(lifted_of("g (float[1] x) => (int32[1] y) { y = Cast<to = 6>(x) }").graph),
              ElementsAre("y = Cast(x)"));
}

TEST(Lift, FindsTheEncodingOfATableThatIsDequantizedAfterItsGather) {
  const Lifted lifted = lifted_of(R"(g (int64[1] i) => (float[1] y)
    <uint8[2] table = {7, 9}, float s = {0.5}, uint8 z = {1}> {
    row = Gather(table, i)
    y = DequantizeLinear(row, s, z)
  })");
  EXPECT_EQ(lifted.stored.at("table").encoding, (Encoding{uint8, {0.5}, {1}}));
  EXPECT_EQ(lifted.stored.at("i").encoding, std::nullopt);
}

TEST(Isolate, FeedsALayerPlainNumbersThroughItsInputsQuantizer) {
  const Model model = typed_model_of(kQOperator);
  const Isolated isolated = isolate(model, lift(model.graph), {"product", "turned"});
  const Cut& product = isolated.cuts.at(0);
  const Cut& turned = isolated.cuts.at(1);
  const TensorMap inputs = {{"x", Tensor::of<float>({1, 2}, {1, 1})},
                            {product.input, Tensor::of<float>({1, 2}, {20.6, -100})}};
  const Runner runner(real_runtime(), isolated.model, {product.tap, turned.tap}, {});
  Runner::Pass pass(runner, inputs);
  // Codes under the scale 2 and the zero point 3: of 4 and 12, and of what was fed.
  EXPECT_THAT(to_vector<float>(pass.get(product.tap)), ElementsAre(5, 9));
  EXPECT_THAT(to_vector<float>(pass.get(turned.tap)), ElementsAre(13, 0));
}

}  // namespace
}  // namespace quantscope
