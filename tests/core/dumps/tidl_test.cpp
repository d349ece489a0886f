#include "tests/core/dumps/dump_fixture.h"

// The traces are synthetic, and follow TI's documentation.

namespace quantscope::dumps::dump_fixture {
namespace {

class TidlDump : public DumpTest {
 protected:
  DumpTensor only(const std::string& codes, const std::vector<float>& reals) {
    const std::string stem = "d/tidl_trace0001_00001_00001_00003x00001";
    files.add(stem + ".y", codes);
    files.add(stem + "_float.bin", floats(reals));
    return open().samples.at(0).tensors.at(0);
  }

  /// A trace of one value.
  void add(const std::string& start, float value) {
    files.add(start + "_0001_0001_00001_00001_00001x00001_float.bin", floats({value}));
  }
};

TEST_F(TidlDump, NamesOfEveryEraGiveTheShapeWithWidthFirst) {
  for (const auto& [name, shape] : std::vector<std::pair<std::string, Shape>>{
           {"onnx_tidl_infer_resnet18v1.txt_0029_00002_00003x00004", {1, 2, 4, 3}},
           {"tidl_trace0072_00001_00002_00003x00004", {1, 2, 4, 3}},
           {"net_2_0017_0001_0001_00001_00002_000003x00004", {1, 2, 4, 3}},
           {"tidl_trace_subgraph_0_0001_0001_0001_00004_00002_00003x00001", {1, 4, 2, 1, 3}}}) {
    files.add(name + "/" + name + "_float.bin", floats(std::vector<float>(24, 1)));
    const Dump dump = open(name);
    EXPECT_EQ(dump.format, "TIDL traces");
    EXPECT_EQ(dump.samples[0].tensors.at(0).read().shape(), shape) << name;
  }
}

TEST_F(TidlDump, FloatTwinsGiveTheTypeScaleAndZeroPoint) {
  using enum ElementType;
  EXPECT_EQ(only("\x02\xfc\x7f", {0.5, -1, 31.75}).encoding, (Encoding{int8, {0.25}, {0}}));
  EXPECT_EQ(only("\x02\xfc\x0a", {-4, 121, 0}).encoding, (Encoding{uint8, {0.5}, {10}}));
  EXPECT_EQ(only("\x80\xfc\x01", {0, 248, 258}).encoding, (Encoding{int8, {2}, {-128}}));
  const DumpTensor wide = only(bytes_of<int16_t>({-1024, 0, 512}), {-1, 0, 0.5});
  EXPECT_EQ(wide.encoding, (Encoding{int16, {1.0F / 1024}, {0}}));
  EXPECT_THAT(values(wide), ElementsAre(-1024, 0, 512));
}

TEST_F(TidlDump, TakesTheFloatsIfNoScaleExplainsTheCodes) {
  EXPECT_THAT(values(only("\1\2\3", {1, 5, 2})), ElementsAre(1, 5, 2));
  EXPECT_THAT(skipped(open()), ElementsAre(HasSubstr("no one scale")));
  EXPECT_THAT(values(only("\7\7\7", {2, 2, 2})), ElementsAre(2, 2, 2));
  EXPECT_THAT(open().skipped, IsEmpty());
}

TEST_F(TidlDump, CodesAloneLeaveTheTypeOpen) {
  files.add("d/t_0001_00001_00002x00001.y", "\1\2\3\4");
  const DumpTensor codes = open().samples[0].tensors.at(0);
  EXPECT_EQ(codes.type, ElementType::undefined);
  EXPECT_EQ(codes.shape, (Shape{1, 1, 1, 2}));
  EXPECT_THAT(values(codes), ElementsAre(1, 2, 3, 4));
}

TEST_F(TidlDump, TheFloatFileMayHoldInt32) {
  files.add("d/t_0001_00001_00002x00001_float.bin", bytes_of<int32_t>({0, 17}));
  EXPECT_THAT(values(open().samples[0].tensors.at(0)), ElementsAre(0, 17));
}

TEST_F(TidlDump, EachSubgraphHasItsOwnLayerInfo) {
  add("d/tidl_trace_subgraph_1_0001", 3);
  add("d/tidl_trace_subgraph_0_0002", 1);
  add("d/tidl_trace_subgraph_0_0010", 2);
  EXPECT_THAT(open().notes, ElementsAre(HasSubstr("No layer_info.txt")));
  files.add("art/tempDir/subgraph_0_tidl_net.bin.layer_info.txt",
            "1 10 placeholder \n2 2 /conv/Relu_output_0 \n10 10 191 \n");
  files.add("art/tempDir/subgraph_1_tidl_net.bin.layer_info.txt", "0 0 1 in \r\n4 1 0 77 \r\n");
  const Dump dump = open("d", {"art"});
  EXPECT_THAT(names(dump), ElementsAre("/conv/Relu_output_0", "191", "77"));
  EXPECT_TRUE(tensor(dump, "77").from_map);
  EXPECT_THAT(values(tensor(dump, "77")), ElementsAre(3));

  files.add("bad.layer_info.txt", "layer data name\n");
  EXPECT_REFUSED(open("d", {"bad.layer_info.txt"}), "line 1");
}

TEST_F(TidlDump, UnnumberedTablesAreNotGuessedAmong) {
  add("d/tidl_trace0001", 1);
  files.add("d/191_tidl_net.bin.layer_info.txt", "1 1 a \n");
  files.add("d/191_tidl_net.bin", "weights");
  EXPECT_THAT(names(open()), ElementsAre("a"));
  files.add("d/205_tidl_net.bin.layer_info.txt", "1 1 b \n");
  EXPECT_THAT(names(open()), ElementsAre(""));
}

TEST_F(TidlDump, JoinsTheRowsOfSeveralCores) {
  const auto band = [&](int core, const std::string& size, const std::vector<float>& reals) {
    files.add("d/C7x_" + std::to_string(core) + "_tidl_trace_subgraph_0_0001_0001_0001_00001_" +
                  size + "_float.bin",
              floats(reals));
  };
  band(1, "00002_00001x00002", {1, 2, 4, 5});
  band(2, "00002_00001x00001", {3, 6});
  const DumpTensor whole = open().samples[0].tensors.at(0);
  EXPECT_EQ(whole.shape, (Shape{1, 2, 3, 1}));
  EXPECT_THAT(values(whole), ElementsAre(1, 2, 3, 4, 5, 6));
  band(4, "00002_00001x00001", {0, 0});
  EXPECT_REFUSED(open(), "another core's part");
}

TEST_F(TidlDump, FoldersOfTheSameTracesAreSamples) {
  add("d/a/tidl_trace_subgraph_0_0001", 1);
  add("d/b/tidl_trace_subgraph_1_0001", 2);
  EXPECT_EQ(open().samples.size(), 1U);
  add("d/b/tidl_trace_subgraph_0_0001", 3);
  EXPECT_THAT(each(open().samples, &DumpSample::name), ElementsAre("a", "b"));
}

TEST_F(TidlDump, DamageCostsOneFile) {
  files.add("d/t_0001_00001_00003x00001.y", "\1\2");
  files.add("d/t_0001_00001_00003x00001_float.bin", floats({1, 2, 3}));
  files.add("d/t_0002_00001_00003x00001_float.bin", floats({1, 2}));
  files.add("d/t_0003_00001_00003x00001_paded.y", "12345");
  files.add("d/t_0004_99999999999_99999999999x99999999999.y", "1");
  const Dump dump = open();
  ASSERT_EQ(dump.samples[0].tensors.size(), 1U);
  EXPECT_THAT(values(dump.samples[0].tensors[0]), ElementsAre(1, 2, 3));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("borders"), HasSubstr("2 bytes do not make"),
                                         HasSubstr("8 bytes do not make"), HasSubstr("t_0004")));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
