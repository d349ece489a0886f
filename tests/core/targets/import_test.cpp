// Every expected value is worked out by hand, in the comment above it.

#include "core/targets/headroom.h"
#include "core/targets/obstacles.h"
#include "core/targets/settle.h"
#include "tests/core/targets/targets_fixture.h"

namespace quantscope::targets {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::FloatEq;
using testing::HasSubstr;
using testing::IsEmpty;

EncodedModel with_ordinary_scales() {
  return convolution("1.27, -0.5", "0.25",
                     {{"x", int8_at(0.02F)}, {"w", int8_at(0.01F)}, {"y", int8_at(0.05F)}});
}

TEST(Import, OnnxKeepsEveryEncoding) {
  const Imported result = import_model(with_ordinary_scales(), builtin("onnx"));
  EXPECT_THAT(result.changes, IsEmpty());
  EXPECT_EQ(result.model.encodings.tensors, with_ordinary_scales().encodings.tensors);
}

TEST(Import, DpuTakesTheNextPowersOfTwoAndRoundsTheWeightsAgain) {
  const Imported result = import_model(with_ordinary_scales(), builtin("dpu"));
  // 128 codes must reach 2.56, 1.27 and 6.4. At the next finer powers they reach 2, 1 and 4.
  EXPECT_EQ(encoding_of(result, "x"), int8_at(1 / 32.0F));
  EXPECT_EQ(encoding_of(result, "w"), int8_at(1 / 64.0F));
  EXPECT_EQ(encoding_of(result, "y"), int8_at(1 / 16.0F));
  // 1.27 · 64 = 81.28
  EXPECT_THAT(values_of(result, "w"), ElementsAre(81 / 64.0F, -0.5F));
  // At 1/512, 0.25 would be code 128, which int8 lacks.
  EXPECT_EQ(encoding_of(result, "b"), int8_at(1 / 256.0F));
}

TEST(Import, DpuMovesTheWeightsPositionIfTheShiftIsTooLong) {
  const Imported result = import_model(
      convolution("0.0625, 0", "0",
                  {{"x", int8_at(0x1p-10F)}, {"w", int8_at(0x1p-10F)}, {"y", int8_at(0x1p-1F)}}),
      builtin("dpu"));
  // shift_cut = 10 + 10 − 1 = 19, which is 3 above its limit.
  EXPECT_EQ(encoding_of(result, "w"), int8_at(0x1p-7F));
  EXPECT_THAT(result.changes, Contains(Field(&AuditEntry::rule, HasSubstr("would be 19"))));
}

TEST(Import, TidlMakesTheOutputScaleAShiftOfTheAccumulators) {
  const Imported result = import_model(with_ordinary_scales(), builtin("tidl-symmetric"));
  // The largest weight is put at code 128, which saturates to 127.
  const float weight_scale = 1.27F / 128;
  EXPECT_FLOAT_EQ(encoding_of(result, "w").scales[0], weight_scale);
  EXPECT_FLOAT_EQ(values_of(result, "w")[0], 127 * weight_scale);
  // The output needs a step of 0.05, which is 252 times the accumulator's. The next shift is 8.
  EXPECT_FLOAT_EQ(encoding_of(result, "y").scales[0], 0.02F * weight_scale * 256);
}

TEST(Import, TidlDerivesTheWeightsScaleFromARelu6) {
  const Encoding output{ElementType::uint8, {6 / 255.0F}, {0}};
  const Imported result = import_model(
      convolution("1.27, -0.5", "0", {{"x", int8_at(0.02F)}, {"w", int8_at(0.01F)}, {"y", output}},
                  /*has_relu6=*/true),
      builtin("tidl-symmetric"));
  EXPECT_FLOAT_EQ(encoding_of(result, "y").scales[0], 6 / 256.0F);
  // (6 / 256) / 0.02 = 1.171875. A shift of 7 would give 0.00916, at which 1.27 does not fit.
  EXPECT_FLOAT_EQ(encoding_of(result, "w").scales[0], 1.171875F / 64);
}

TEST(Import, ABiasSaturatesAtItsBits) {
  const Imported result =
      import_model(with_ordinary_scales(), from_json(R"({"bias": {"bits": 8}})"));
  // 0.25 / (0.02 · 0.01) = 1250, which takes 12 bits with its sign.
  EXPECT_THAT(values_of(result, "b"), ElementsAre(FloatEq(127 * 0.0002F)));
  EXPECT_THAT(result.changes, ElementsAre(Field(&AuditEntry::rule, HasSubstr("needs 12"))));
}

TEST(Import, TfliteTiesAConcatAndFixesASigmoidsCodes) {
  const EncodedModel model{typed_model_of(R"(g (float[1,2] a, float[1,2] b) => (float[1,4] y) {
                               both = Concat<axis = 1>(a, b)
                               y = Sigmoid(both)
                             })"),
                           {{{"a", int8_at(0.1F)},
                             {"b", int8_at(0.02F)},
                             {"both", int8_at(0.05F)},
                             {"y", int8_at(0.003F, -128)}}}};
  const Imported result = import_model(model, builtin("tflite"));
  for (const char* tensor : {"a", "b", "both"})
    EXPECT_EQ(encoding_of(result, tensor), int8_at(0.1F));
  // As TFLite's specification of quantization gives it for LOGISTIC.
  EXPECT_EQ(encoding_of(result, "y"), int8_at(1 / 256.0F, -128));
}

TEST(Import, RemovesTheQuantizerBeforeARelu6) {
  const EncodedModel model = convolution(
      "1.27, -0.5", "0",
      {{"x", int8_at(0.02F)}, {"w", int8_at(0.01F)}, {"sum", int8_at(1)}, {"y", int8_at(0.05F)}},
      /*has_relu6=*/true);
  EXPECT_FALSE(import_model(model, builtin("tflite")).model.encodings.tensors.contains("sum"));
  EXPECT_TRUE(import_model(model, builtin("onnx")).model.encodings.tensors.contains("sum"));
}

EncodedModel with_large_weights() {
  const Encoding input{ElementType::uint8, {1}, {0}};
  return convolution("100, 60", "1000", {{"x", input}, {"w", int8_at(1)}, {"y", int8_at(512)}});
}

TEST(Headroom, IsTheWorstSumOverWhatTheChipHolds) {
  const EncodedModel model = with_large_weights();
  const Target target = from_json(
      R"({"bias": {"bits": 12}, "arithmetic": {"accumulator_bits": 16, "saturates_pairs": true}})");
  const Headroom headroom = headroom_of(find_chip_layers(model).at(0), model, target);
  // 255 · (100 + 60) + 1000
  EXPECT_THAT(headroom.accumulator, ElementsAre(41800 / 32768.0));
  EXPECT_THAT(headroom.pairs, ElementsAre(160 / 128.0));
  EXPECT_THAT(headroom.bias, ElementsAre(1000 / 2048.0));
  EXPECT_THAT(find_obstacles(model, target), ElementsAre(Field(&Obstacle::kind, "overflow"),
                                                         Field(&Obstacle::kind, "saturation")));
}

TEST(Settle, MakesRoomForPairsOfProducts) {
  const Imported result = settle(with_large_weights(), builtin("x86-avx2"));
  const std::vector<float> weights = values_of(result, "w");
  const float codes = (weights[0] + weights[1]) / encoding_of(result, "w").scales[0];
  // 255 · 128 fits 16 bits, and 255 · 129 does not.
  EXPECT_FLOAT_EQ(codes, 128);
}

TEST(Settle, GivesAModelThatEveryImporterKeeps) {
  for (const std::string& name : builtin_target_names()) {
    const Imported settled = settle(with_ordinary_scales(), builtin(name));
    EXPECT_THAT(import_model(prepare_for_import(settled.model), builtin(name)).changes, IsEmpty())
        << name;
  }
}

TEST(Obstacles, NameOpenShapesAndOperatorsBeyondTheLimits) {
  const EncodedModel model{typed_model_of(R"(g (float[N,1,9,9] x) => (float[N,1,5,5] y) {
                               pooled = MaxPool<kernel_shape = [5, 5]>(x)
                               y = Erf(pooled)
                             })")};
  const Target target = from_json(R"({"static_shapes": true, "operators": ["MaxPool"],
                                      "limits": [{"operators": ["MaxPool"], "max_kernel": 3}]})");
  const auto says = [](const char* text) { return Field(&Obstacle::summary, HasSubstr(text)); };
  EXPECT_THAT(find_obstacles(model, target),
              ElementsAre(says("needs a fixed shape"), says("5×5, and must be 3 at most"),
                          says("Erf is left to the CPU")));
}

}  // namespace
}  // namespace quantscope::targets
