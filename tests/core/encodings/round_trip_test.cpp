#include <gmock/gmock.h>

#include <cstdlib>

#include "core/encodings/form.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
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
  const auto [model, encodings] = decode_fully(original);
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

TEST(DecodeModel, KeepsTheEncodingOfCodesThatAreMoved) {
  const EncodedModel lifted =
      decode_fully(model_of(R"(g (float[1, 1, 2, 2] x) => (float[1, 1, 4, 4] y)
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

TEST(RoundTrip, OfAPadOnCodesBetweenQuantizedOperators) {
  expect_same_outputs(R"(g (float[4, 2] x) => (float[5, 2] y)
    <float s = {0.5}, uint8 z = {128}, uint8[2, 2] w = {129, 126, 130, 127}, float ws = {1},
     int64[4] pads = {1, 0, 0, 0}> {
    q = QuantizeLinear(x, s, z)
    first = QLinearMatMul(q, s, z, w, ws, z, s, z)
    padded = Pad(first, pads)
    second = QLinearMatMul(padded, s, z, w, ws, z, s, z)
    y = DequantizeLinear(second, s, z)
  })");
}

TEST(RoundTrip, OfWeightsThatAreTransposedAsCodes) {
  expect_same_outputs(R"(g (float[4, 2] x) => (float[4, 2] y)
    <float s = {0.5}, int8 z = {0}, int8[2, 2] stored = {1, 2, 3, 4}, float[2] ws = {1, 2}> {
    q = QuantizeLinear(x, s, z)
    values = DequantizeLinear(q, s, z)
    turned = Transpose(stored)
    w = DequantizeLinear<axis = 1>(turned, ws)
    y = MatMul(values, w)
  })");
}

TEST(RoundTrip, OfADynamicConvolutionThatSharesItsQuantizer) {
  expect_same_outputs(R"(g (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y)
    <uint8[1, 1, 1, 1] k = {3}, int8[2, 2] m = {1, 2, 3, 4}, float ws = {0.25}> {
    xq, xs, xz = DynamicQuantizeLinear(x)
    scales = Mul(xs, ws)
    conv_sums = ConvInteger(xq, k, xz)
    conv_wide = Cast<to = 1>(conv_sums)
    conv = Mul(conv_wide, scales)
    sums = MatMulInteger(xq, m, xz)
    wide = Cast<to = 1>(sums)
    product = Mul(wide, scales)
    y = Add(conv, product)
  })");
}

/// Also checks which operators stay opaque, and that the tensor `editable` is not lost to them.
void expect_round_trip_around(const char* operators, const char* editable, const char* text) {
  const Model original = typed(model_of(text));
  const EncodedModel decoded = decode_model(original);
  EXPECT_EQ(opaque_operators(decoded), operators);
  EXPECT_THAT(decoded.encodings.tensors, Contains(Pair(editable, _)));
  const TensorMap inputs = random_inputs(original, 20);
  EXPECT_EQ(outputs_of(write_encodings(decoded.model, decoded.encodings), inputs),
            outputs_of(original, inputs));
  EXPECT_REFUSED(decode_fully(original), "cannot edit", operators);
}

TEST(RoundTrip, AroundAScaleThatIsNotConstant) {
  expect_round_trip_around("DequantizeLinear, DynamicQuantizeLinear", "y",
                           R"(g (float[8] x) => (float[8] y) <float s = {0.5}, int8 z = {0}> {
    codes, scale, zero = DynamicQuantizeLinear(x)
    values = DequantizeLinear(codes, scale)
    negated = Neg(values)
    q = QuantizeLinear(negated, s, z)
    y = DequantizeLinear(q, s, z)
  })");
}

TEST(RoundTrip, AroundAnOperatorOnCodesBetweenQuantizedOperators) {
  expect_round_trip_around("BitwiseNot", "w", R"(g (float[4, 2] x) => (float[4, 2] y)
    <float s = {0.5}, uint8 z = {128}, uint8[2, 2] w = {129, 126, 130, 127}, float ws = {1}> {
    q = QuantizeLinear(x, s, z)
    first = QLinearMatMul(q, s, z, w, ws, z, s, z)
    inverted = BitwiseNot(first)
    second = QLinearMatMul(inverted, s, z, w, ws, z, s, z)
    y = DequantizeLinear(second, s, z)
  })");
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
  const bool fuses = form_of(original.graph) == Form::qoperator;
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
