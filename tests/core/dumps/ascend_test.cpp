#include <format>

#include "core/base/strings.h"
#include "tests/core/dumps/ascend_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

class AscendDump : public DumpTest {
 protected:
  DumpTensor only(const Payload& output) {
    files.add("d/" + op_file("Conv2D.conv", 0), op_dump({}, {output}));
    return open().samples.at(0).tensors.at(0);
  }
};

std::vector<DumpRole> roles(const Dump& dump) {
  return each(dump.samples.at(0).tensors, &DumpTensor::role);
}

/// An operator of an om model's JSON, with one output.
std::string om_op(int id, const std::string& type, const std::string& name,
                  const std::string& inputs, const std::string& attributes = "",
                  const std::string& output = "") {
  return std::format(
      R"({{"id": {}, "type": "{}", "name": "{}", "input": [{}], "attr": [{}], "output_desc": [{{{}}}]}})",
      id, type, name, inputs, attributes, output);
}

std::string om_json(const std::vector<std::string>& ops) {
  return R"({"graph": [{"op": [)" + join(ops) + "]}]}";
}

std::string merged(const std::string& nodes) {
  return R"({"key": "_datadump_original_op_names", "value": {"list": {"s": [)" + nodes + "]}}}";
}

std::string equals(const std::string& node) {
  return R"("attr": [{"key": "_datadump_origin_name", "value": {"s": ")" + node + R"("}}])";
}

TEST_F(AscendDump, HoldsInputsBeforeOutputsAndOperatorsByTime) {
  files.add("d/" + op_file("Split.b", 1),
            op_dump({vector_of({1, 2})}, {vector_of({3}), {{2}, from_hex("003c00c0"), kFloat16}}));
  files.add("d/Add.a.3.1700000000000002", op_dump({}, {{{1}, "\xfe", kInt8}}));
  files.add("d/" + op_file("Abs.c", 3) + ".1.0.4.0", op_dump({}, {{{}, floats({7})}}));
  const Dump dump = open();
  EXPECT_EQ(dump.format, "Ascend operator dump");
  EXPECT_TRUE(dump.in_run_order);
  EXPECT_THAT(names(dump), ElementsAre("b", "b", "b", "a", "c"));
  const std::vector<DumpTensor>& all = dump.samples[0].tensors;
  EXPECT_EQ(all[0].role, DumpRole::operand);
  EXPECT_THAT(values(all[0]), ElementsAre(1, 2));
  EXPECT_THAT(values(all[1]), ElementsAre(3));
  EXPECT_THAT(values(all[2]), ElementsAre(1, -2));
  EXPECT_EQ(all[2].index, 1U);
  EXPECT_EQ(all[2].path, op_file("Split.b", 1) + "#output.1");
  EXPECT_THAT(values(all[3]), ElementsAre(-2));
  EXPECT_EQ(all[4].shape, Shape());
}

TEST_F(AscendDump, RestoresChannelBlocks) {
  const DumpTensor blocks = only(offsets({1, 2, 1, 2, 16}, kNc1hwc0, {1, 17, 1, 2}));
  EXPECT_TRUE(blocks.restored);
  EXPECT_EQ(blocks.layout, "NC1HWC0");
  EXPECT_EQ(blocks.read().shape(), (Shape{1, 17, 1, 2}));
  EXPECT_EQ(values(blocks)[1 * 2 + 1], 17);
  EXPECT_EQ(values(blocks)[16 * 2 + 1], 48);
  EXPECT_THAT(values(only(offsets({1, 1, 1, 2, 32}, kNc1hwc0, {1, 2, 1, 2}))),
              ElementsAre(0, 32, 1, 33));
  EXPECT_THAT(values(only(offsets({1, 2, 1, 1, 1, 16}, kNdc1hwc0, {1, 3, 2, 1, 1}))),
              ElementsAre(0, 16, 1, 17, 2, 18));
}

TEST_F(AscendDump, RestoresAChannelsLastModelsOrder) {
  EXPECT_THAT(values(only(offsets({1, 1, 2, 1, 16}, kNc1hwc0, {1, 2, 1, 3}))),
              ElementsAre(0, 1, 2, 16, 17, 18));
}

TEST_F(AscendDump, RestoresTiles) {
  const std::vector<float> matrix = values(only(offsets({2, 1, 16, 16}, kFractalNz, {2, 17})));
  ASSERT_EQ(matrix.size(), 34U);
  EXPECT_EQ(matrix[17 + 3], 19);
  EXPECT_EQ(matrix[17 + 16], 272);
  EXPECT_THAT(values(only(offsets({1, 1, 16, 16}, kFractalNz, {3}))), ElementsAre(0, 1, 2));
  EXPECT_THAT(values(only(offsets({2, 1, 16, 16}, kFractalZ, {2, 2, 1, 2}))),
              ElementsAre(0, 256, 1, 257, 16, 272, 17, 273));
}

TEST_F(AscendDump, LeavesBlocksThatNoLogicalShapeExplains) {
  for (const Shape& logical : {Shape(), Shape{1, 40, 1, 2}}) {
    const DumpTensor stored = only(offsets({1, 1, 1, 2, 16}, kNc1hwc0, logical));
    EXPECT_FALSE(stored.restored);
    EXPECT_EQ(stored.layout, "NC1HWC0");
    EXPECT_EQ(stored.elements, 32U);
  }
  EXPECT_EQ(only(offsets({1, 2, 2, 3}, kNhwc, {})).layout, "NHWC");
}

TEST_F(AscendDump, DamageCostsOneTensor) {
  const std::string whole = op_dump({vector_of({1})}, {vector_of({2, 3})});
  files.add("d/" + op_file("Relu.a", 1), whole.substr(0, whole.size() - 1));
  files.add("d/" + op_file("Relu.b", 2), whole.substr(0, 20));
  files.add("d/" + op_file("Relu.c", 3), with_length("\xff\xff"));
  files.add("d/" + op_file("Relu.d", 4), op_dump({{{1}, "x", 33}}, {vector_of({4})}));
  files.add("d/" + op_file("Relu.e", 5), op_dump({}, {{{1LL << 40, 1LL << 40}, floats({1})}}));
  files.add("d/" + op_file("Opdebug.Node_OpDebug", 6), "status");
  files.add("d/" + op_file("Relu.f", 7), "");
  const Dump dump = open();
  EXPECT_THAT(names(dump), ElementsAre("a", "d"));
  EXPECT_THAT(values(tensor(dump, "d")), ElementsAre(4));
  EXPECT_THAT(skipped(dump),
              ElementsAre(HasSubstr("#output.0: the file ends before"), HasSubstr("cut short"),
                          HasSubstr("header is damaged"), HasSubstr("data type 33"),
                          HasSubstr("do not hold its shape"), HasSubstr("overflow status"),
                          HasSubstr("cut short")));
}

TEST_F(AscendDump, ReadsConvertedFiles) {
  files.add("d/" + op_file("Relu.a", 1) + ".input.0.npy", npy({1}));
  files.add("d/" + op_file("Relu.a", 1) + ".output.0.ND.npy", npy({2}));
  files.add("d/" + op_file("Relu.b", 2) + ".output.1.1x1.npy", npy({3}));
  files.add("d/" + op_file("Relu.c", 3) + ".output.0.1_1_1_1_2.int8.NC1HWC0.bin", "\4\xff");
  files.add("d/" + op_file("Relu.d", 4), op_dump({}, {vector_of({5})}));
  files.add("d/" + op_file("Relu.d", 4) + ".output.0.npy", npy({5}));
  const Dump dump = open();
  EXPECT_THAT(names(dump), ElementsAre("a", "a", "b", "c", "d"));
  EXPECT_EQ(roles(dump)[0], DumpRole::operand);
  EXPECT_EQ(tensor(dump, "b").index, 1U);
  EXPECT_EQ(tensor(dump, "c").layout, "NC1HWC0:2");
  EXPECT_THAT(values(tensor(dump, "c")), ElementsAre(4, -1));
  EXPECT_THAT(dump.skipped, IsEmpty());
}

TEST_F(AscendDump, MappingCsvGivesLongNames) {
  files.add("d/4711", op_dump({}, {vector_of({1})}));
  files.add("d/815", op_dump({}, {vector_of({2})}));
  files.add("d/mapping.csv", "4711," + op_file("Conv2D.a;b,c", 1) + "\r\n");
  const Dump dump = open();
  EXPECT_THAT(names(dump), ElementsAre("a;b,c"));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("815: no mapping.csv")));
}

TEST_F(AscendDump, TakesTheLatestRunOnADeviceFromMsprobesTree) {
  const std::string npu = "d/2025/dump_data/npu/";
  files.add(npu + "1/0/net/1/0/" + op_file("Relu.old", 1), op_dump({}, {vector_of({0})}));
  files.add(npu + "2/0/net/1/0/" + op_file("Relu.new", 2), op_dump({}, {vector_of({1})}));
  files.add(npu + "2/output_0.bin", floats({1}));
  files.add(npu + "2/output_0.npy", npy({1}));
  files.add("d/2025/dump_data/onnx/new.0.1800000000000000.npy", npy({9}));
  files.add("d/2024/dump_data/onnx/old.0.1700000000000000.npy", npy({9}));
  files.add("d/2025/input/input_0.bin", floats({-1}));
  files.add("d/2025/result_2025.csv", "Index,OpType\n");
  const Dump dump = open();
  EXPECT_THAT(names(dump), ElementsAre("input_0", "new", "output_0"));
  using enum DumpRole;
  EXPECT_THAT(roles(dump), ElementsAre(graph_input, result, graph_output));
  EXPECT_THAT(values(tensor(dump, "new")), ElementsAre(1));
  EXPECT_THAT(dump.notes, Contains(testing::AllOf(HasSubstr("Of 4 runs"), HasSubstr("(2024/, "))));
  EXPECT_THAT(skipped(dump), ElementsAre("2025/dump_data/npu/1/0/net/1: it is another run"));
  EXPECT_EQ(open("d/2025/dump_data/onnx").format, "msprobe ONNX dump");
}

TEST_F(AscendDump, IterationsAreSamples) {
  files.add("d/1/2/" + op_file("Relu.a", 1), op_dump({}, {vector_of({1})}));
  files.add("d/1/10/" + op_file("Relu.a", 2), op_dump({}, {vector_of({2})}));
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples, &DumpSample::name), ElementsAre("2", "10"));
  EXPECT_EQ(tensor(dump, "a", 0).key, tensor(dump, "a", 1).key);
  EXPECT_THAT(values(tensor(dump, "a", 1)), ElementsAre(2));
}

TEST_F(AscendDump, OmJsonNamesFusedOperatorsAndTheInput) {
  files.add("elsewhere/net.json", om_json({om_op(0, "Data", "x", R"("")"),
                                           om_op(1, "Conv2D", "/conv/relu", R"("x:0")",
                                                 merged(R"("conv", "/relu")"), equals("/relu")),
                                           om_op(2, "AscendQuant", "q", R"("/conv/relu:0")",
                                                 merged(R"("add")"), R"("dtype": "DT_INT8")")}));
  files.add("d/" + op_file("Conv2D._conv_relu", 1), op_dump({vector_of({1})}, {vector_of({2})}));
  files.add("d/" + op_file("AscendQuant.q", 2), op_dump({}, {{{1}, "\2", kInt8}}));
  EXPECT_THAT(open().notes, ElementsAre(HasSubstr("No om JSON")));
  const Dump dump = open("d", {"elsewhere/net.json"});
  EXPECT_THAT(names(dump), ElementsAre("x", "/relu", "q"));
  EXPECT_EQ(tensor(dump, "x").role, DumpRole::graph_input);
  EXPECT_TRUE(tensor(dump, "/relu").from_map);
  EXPECT_FALSE(tensor(dump, "q").from_map);

  files.add("other.json", om_json({om_op(0, "Relu", "unrelated", "")}));
  EXPECT_REFUSED(open("d", {"other.json"}), "other.json");
}

TEST_F(AscendDump, BehindAippTheModelsInputIsItsOutput) {
  files.add("d/input/input_0.bin", "frame");
  files.add("d/dump_data/npu/1/0/net/1/0/" + op_file("Aipp.aipp", 1),
            op_dump({{{1}, "f", kInt8}}, {offsets({1, 1, 1, 1, 16}, kNc1hwc0, {1, 3, 1, 1})}));
  for (const bool with_json : {false, true}) {
    if (with_json) {
      files.add("d/model/net.json",
                om_json({om_op(0, "Data", "x", ""), om_op(1, "Aipp", "aipp", R"("x:0")")}));
    }
    const Dump dump = open();
    EXPECT_THAT(roles(dump), ElementsAre(DumpRole::operand, DumpRole::graph_input));
    EXPECT_THAT(values(dump.samples[0].tensors.back()), ElementsAre(0, 1, 2));
  }
}

TEST_F(AscendDump, TheHeaderMayNameTheSourceNode) {
  Payload output = vector_of({1});
  output.original_op = "/layer/Relu";
  EXPECT_EQ(only(output).name, "/layer/Relu");
}

TEST_F(AscendDump, ANodeMayBeCalledLikeAnOperand) {
  files.add("d/input_input_cast.0.1800000000000001.npy", npy({1}));
  files.add("d/input_cast.0.1800000000000002.npy", npy({2}));
  const Dump dump = open();
  EXPECT_THAT(names(dump), ElementsAre("input_cast", "input_cast"));
  EXPECT_THAT(roles(dump), ElementsAre(DumpRole::operand, DumpRole::result));
}

TEST_F(AscendDump, LeavesOtherNumberedFilesAlone) {
  files.add("d/layer.0.1.npy", npy({1}));
  files.add("d/conv.out.1.2", "\1\2");
  EXPECT_THAT(open().format,
              testing::Not(testing::AnyOf(HasSubstr("Ascend"), HasSubstr("msprobe"))));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
