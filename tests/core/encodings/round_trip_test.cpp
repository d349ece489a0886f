#include <gmock/gmock.h>

#include <cstdlib>

#include "core/encodings/form.h"
#include "core/encodings/lift_whole.h"
#include "core/encodings/write.h"
#include "core/graph/infer_types.h"
#include "core/graph/onnx_file.h"
#include "native/platform/disk_files.h"
#include "tests/support/expectations.h"
#include "tests/support/memory_files.h"
#include "tests/support/onnx_text.h"
#include "tests/support/run_model.h"

namespace quantscope {
namespace {

using testing::_;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::Pair;

/// A run rounds to float16 after the nodes whose types it knows.
Model typed(Model model) {
  infer_static_types(model);
  return model;
}

/// Lifted, written, saved and loaded again.
Model round_trip(const Model& original, uint64_t most_bytes = UINT64_MAX) {
  const auto [model, encodings] = lift_whole(original);
  for (const Node& node : model.graph.nodes) {
    EXPECT_THAT(node.op_type, Not(testing::ContainsRegex("Linear|Integer")));
  }
  MemoryFiles files;
  for (auto& [name, bytes] : model_files(write_encodings(model, encodings), "m.onnx", most_bytes)) {
    files.add(name, std::move(bytes));
  }
  return typed(load_model(files, "m.onnx"));
}

void expect_same_outputs(const char* text) {
  const Model original = typed(model_of(text));
  const TensorMap inputs = random_inputs(original, 20);
  EXPECT_EQ(outputs_of(round_trip(original), inputs), outputs_of(original, inputs));
}

TEST(RoundTrip, KeepsAQuantizerThatOnlyOneReaderHas) {
  expect_same_outputs(R"(g (float[8] x) => (float[8] y)
    <float s = {0.5}, uint8 z = {10}, float coarse = {3}, int8 z2 = {-3}> {
    r = Relu(x)
    q = QuantizeLinear(r, s, z)
    d = DequantizeLinear(q, s, z)
    q2 = QuantizeLinear(d, coarse, z2)
    d2 = DequantizeLinear(q2, coarse, z2)
    a = Add(d2, r)
    y = Add(a, d)
  })");
}

TEST(RoundTrip, OfIntegerOperators) {
  expect_same_outputs(R"(g (float[4, 2] x) => (float[2, 4] y)
    <float xs = {0.5}, uint8 xz = {100}, float ys = {2.1}, uint8 yz = {90},
     int8[2, 2] w = {1, 2, 3, -4}, float[2] ws = {1, 2}, int8[2] wz = {0, 0}> {
    xq = QuantizeLinear(x, xs, xz)
    product = QLinearMatMul(xq, xs, xz, w, ws, wz, ys, yz)
    turned = Transpose(product)
    y = DequantizeLinear(turned, ys, yz)
  })");
}

TEST(LiftWhole, KeepsTheEncodingOfCodesThatAreMoved) {
  const EncodedModel lifted =
      lift_whole(model_of(R"(g (float[1, 1, 2, 2] x) => (float[1, 1, 4, 4] y)
    <float s = {0.5}, uint8 z = {100}, float[4] factors = {1, 1, 2, 2}> {
    codes = QuantizeLinear(x, s, z)
    larger = Resize(codes, "", factors)
    values = DequantizeLinear(larger, s, z)
    y = Neg(values)
  })"));
  EXPECT_THAT(lifted.encodings.tensors,
              Contains(Pair("larger", Encoding{ElementType::uint8, {0.5}, {100}})));
}

TEST(RoundTrip, OfDynamicQuantization) {
  expect_same_outputs(R"(g (float[4, 2] x) => (float[4, 2] y)
    <int8[2, 2] w = {1, 2, 3, 4}, float[2] ws = {1, 2}, int8[2] wz = {0, 0}> {
    xq, xs, xz = DynamicQuantizeLinear(x)
    scales = Mul(xs, ws)
    sums = MatMulInteger(xq, w, xz, wz)
    wide = Cast<to = 1>(sums)
    y = Mul(wide, scales)
  })");
}

TEST(RoundTrip, OfWeightsInBlocks) {
  expect_same_outputs(R"(g (float[1, 4] x) => (float[1, 2] y)
    <int8[4, 2] wq = {1, 2, 3, 4, 5, 6, 7, -8}, float[2, 2] ws = {1, 2, 0.25, 0.5}> {
    w = DequantizeLinear<axis = 0, block_size = 2>(wq, ws)
    y = MatMul(x, w)
  })");
}

TEST(RoundTrip, OfFloat16) {
  expect_same_outputs(R"(g (float16[4, 2] x) => (float16[4, 2] y)
    <float16[2, 2] w = {15361, 17409, 16897, 18433}> {
    product = MatMul(x, w)
    y = Mul(product, x)
  })");
}

TEST(RoundTrip, OfInputsAndOutputsThatAreCodes) {
  expect_same_outputs(R"(g (int8[8] x) => (uint8[8] y)
    <float xs = {2}, int8 xz = {-3}, float ys = {0.7}, uint8 yz = {90}> {
    values = DequantizeLinear(x, xs, xz)
    negated = Neg(values)
    y = QuantizeLinear(negated, ys, yz)
  })");
}

TEST(RoundTrip, RefusesWhatTheTableCannotHold) {
  EXPECT_REFUSED(lift_whole(model_of(R"(g (uint8[2] x, float s) => (float[2] y) {
                   y = DequantizeLinear(x, s)
                 })")),
                 "the scale of 'x' is not constant");
}

TEST(WriteEncodings, KeepsTheNamesOfInputsAndOutputs) {
  const Encoding halves{ElementType::int8, {0.5}, {0}};
  const Model written =
      write_encodings(model_of(R"(g (float[2] x) => (float[2] y) { y = Neg(x) })"),
                      {.tensors = {{"x", halves}, {"y", halves}}});
  EXPECT_THAT(outputs_of(written, {{"x", Tensor::of<float>({2}, {0.7F, 100})}}),
              ElementsAre(-0.5, -63.5));
  EXPECT_EQ(listing(written.graph).at(2),
            "y_QuantizeLinear_Input = Neg(x_DequantizeLinear_Output)");
}

TEST(ModelFiles, PutLargeWeightsBesideAModelThatIsTooLarge) {
  Model model =
      model_of(R"(g (float[2048] x) => (float[2048] y) <float[1] w = {0}> { y = Add(x, w) })");
  model.graph.constants["w"] = Tensor::of({2048}, std::vector<float>(2048, 1));
  model.graph.types.erase("w");
  EXPECT_THAT(model_files(model, "m.onnx", UINT64_MAX), ElementsAre(FieldsAre("m.onnx", _)));
  EXPECT_THAT(model_files(model, "m.onnx", 0),
              testing::UnorderedElementsAre(FieldsAre("m.onnx", _), FieldsAre("m.onnx.data", _)));
}

/// On x86, the runtime would make Q/DQ nodes unsigned, and thus take other kernels for them than
/// for integer operators.
class SignedFusion : public Runtime {
 public:
  std::string description() const override { return real_runtime().description(); }
  std::unique_ptr<Session> create_session(const SessionRequest& given) const override {
    SessionRequest request = given;
    request.config.emplace_back("session.qdqisint8allowed", "1");
    return real_runtime().create_session(request);
  }
};

class CorpusRoundTrip : public testing::TestWithParam<std::pair<const char*, float>> {};

TEST_P(CorpusRoundTrip, ReproducesTheOutputs) {
  const char* data = std::getenv("QUANTSCOPE_TEST_DATA");
  if (!data) GTEST_SKIP() << "QUANTSCOPE_TEST_DATA is not set";
  const auto [name, size] = GetParam();
  const Model original =
      typed(load_model(native::DiskFiles(), std::string(data) + "/corpus/" + name + ".onnx"));
  const Model written = round_trip(original, /*most_bytes=*/0);
  const TensorMap inputs = random_inputs(original, size);
  // Q/DQ nodes equal integer operators only where the runtime fuses them.
  const bool fuses = form_of(original.graph) == "QOperator";
  const RunOptions options{.fusion = fuses, .optimize = fuses};
  EXPECT_EQ(outputs_of(written, inputs, options, SignedFusion()),
            outputs_of(original, inputs, options, SignedFusion()));
}

INSTANTIATE_TEST_SUITE_P(Quantized, CorpusRoundTrip,
                         testing::Values(std::pair("derived/squeezenet_qdq", 100.0F),
                                         std::pair("quantized/cinecla_qdq", 2.0F),
                                         std::pair("quantized/mobilenetv2_int8_qoperator", 2.0F),
                                         std::pair("quantized/squeezenet_fp16", 100.0F),
                                         std::pair("quantized/yunet_int8_qoperator", 255.0F)),
                         [](const auto& each) { return std::string(file_name(each.param.first)); });

}  // namespace
}  // namespace quantscope
