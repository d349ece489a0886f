#include "tests/core/dumps/dump_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

using Qualcomm = DumpTest;
using enum ElementType;

/// Of [1, 1, 1, 2] in unsigned fixed point of 16 bits, with scale 0.5 and offset -3.
std::string net_tensor(const std::string& name, int id, int kind = 3, int encoding = 0) {
  return '"' + name + R"(": {"id": )" + std::to_string(id) + R"(, "type": )" +
         std::to_string(kind) +
         R"(, "data_type": 1046, "axis_format": "NHWC", "src_axis_format": "NCHW",
         "dims": [1, 1, 1, 2], "quant_params": {"encoding": )" +
         std::to_string(encoding) + R"(, "scale_offset": {"scale": 0.5, "offset": -3}}})";
}

const std::string kNet =
    R"({"model.cpp": "", "graph": {"tensors": {)" + net_tensor("z", 1, 0) + "," +
    net_tensor("weight", 2, 4) + "," + net_tensor("_130", 3) + "," +
    net_tensor("per_axis", 4, 3, 1) + "," + net_tensor("a", 5, 1) +
    R"(}, "nodes": {"n": {"input_names": ["z", "weight"], "output_names": ["_130"]}}}})";

TEST_F(Qualcomm, ResultFoldersAreSamplesAndSlashesPartsOfNames) {
  files.add("d/graph/Result_10/conv1/Relu:0.raw", floats({10}));
  files.add("d/graph/Result_2/conv1/Relu:0.raw", floats({2}));
  files.add("d/graph/Result_2/cut.raw", "12345");
  files.add("d/graph/qnn-profiling-data.log", "\1");
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples, &DumpSample::name), ElementsAre("Result_2", "Result_10"));
  EXPECT_THAT(values(tensor(dump, "conv1/Relu:0", 1)), ElementsAre(10));
  EXPECT_EQ(tensor(dump, "conv1/Relu:0").layout, "NHWC");
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("cut.raw: its 5 bytes make no whole number"),
                                         HasSubstr("it is a log")));
}

TEST_F(Qualcomm, TheNetGivesTypesShapesScalesAndOrder) {
  files.add("m_net.json", kNet);
  files.add("m/out/Result_0/a.raw", floats({1, 2}));
  files.add("m/out/Result_0/_130_native.raw", bytes_of<uint16_t>({3, 700}));
  files.add("m/out/Result_0/per_axis.raw", floats({1}));
  const Dump dump = open("m/out", {"m_net.json"});
  EXPECT_TRUE(dump.in_run_order);
  EXPECT_THAT(names(dump), ElementsAre("_130", "a"));
  const Encoding expected{uint16, {0.5}, {3}};
  EXPECT_EQ(tensor(dump, "_130").encoding, expected);
  EXPECT_EQ(tensor(dump, "_130").read(), Tensor::of<uint16_t>({1, 1, 1, 2}, {3, 700}));
  EXPECT_EQ(tensor(dump, "a").read(), Tensor::of<float>({1, 1, 1, 2}, {1, 2}));
  EXPECT_EQ(tensor(dump, "a").encoding, std::nullopt);
  EXPECT_EQ(tensor(dump, "a").role, DumpRole::graph_output);
  EXPECT_THAT(dump.encodings,
              ElementsAre(testing::Pair("_130", expected), testing::Key("a"), testing::Key("z")));
  EXPECT_THAT(skipped(dump),
              ElementsAre(HasSubstr("per_axis.raw: it has 4 bytes, but m_net.json")));
}

TEST_F(Qualcomm, ANetNearbyIsUsedOnlyIfItAloneNamesTheTensors) {
  files.add("m/out/Result_0/a.raw", floats({1, 2}));
  files.add("m/int8_net.json", kNet);
  files.add("m/other_net.json",
            R"({"model.cpp": "", "graph": {"tensors": {)" + net_tensor("q", 1) + "}}}");
  EXPECT_THAT(open("m/out").notes, ElementsAre("Took 3 scales and 1 shape from ../int8_net.json."));
  files.add("m/int16_net.json", kNet);
  const Dump dump = open("m/out");
  EXPECT_THAT(dump.encodings, IsEmpty());
  EXPECT_THAT(dump.notes, ElementsAre(HasSubstr("name the right one with --side-file")));
}

TEST_F(Qualcomm, TheMetadataGivesTypesAndShapes) {
  files.add("d/Result_0/y_native.raw", "\xFF\1");
  files.add("d/execution_metadata.yaml", R"(---
inferences_completed: 1
graphs:
  - graph_name: g
    output_tensors:
    - tensor_name: y
      id: 7
      datatype: QNN_DATATYPE_SFIXED_POINT_8
      dimensions: [1,2]
)");
  EXPECT_EQ(tensor(open(), "y").read(), Tensor::of<int8_t>({1, 2}, {-1, 1}));
  EXPECT_EQ(tensor(open("d/Result_0"), "y").type, int8);
}

TEST_F(Qualcomm, AimetKeepsSeveralInputsInAFolder) {
  for (const std::string n : {"0", "1"}) {
    files.add("d/inputs/input_" + n + "/0.raw", floats({1}));
    files.add("d/inputs/input_" + n + "/1.raw", floats({std::stof(n)}));
    files.add("d/outputs/layer_outputs_" + n + "/y.raw", floats({3}));
  }
  const Dump dump = open();
  ASSERT_EQ(dump.samples.size(), 2);
  EXPECT_THAT(names(dump, 1), ElementsAre("", "", "y"));
  EXPECT_EQ(dump.samples[1].tensors[1].index, 1);
  EXPECT_THAT(values(dump.samples[1].tensors[1]), ElementsAre(1));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
