#include "tests/core/dumps/dump_fixture.h"

// The folders are synthetic, and follow the sources of Vitis AI.

namespace quantscope::dumps::dump_fixture {
namespace {

using DpuDump = DumpTest;

float scale_of(const DumpTensor& codes) { return codes.encoding.value().scales.at(0); }

TEST_F(DpuDump, TensorFlowBatchesShareTheirWeights) {
  files.add("d/dump_results_0/conv_Relu_aquant_int8.bin", "\1\xfe");
  files.add("d/dump_results_0/conv_Relu_aquant_int8.txt", "1\n-2\n");
  files.add("d/dump_results_1/conv_Relu_aquant_int8.txt", "3\n4\n");
  files.add("d/dump_results_weights/conv_weights_wquant.bin", "\5");
  const Dump dump = open();
  EXPECT_EQ(dump.format, "Vitis AI TensorFlow golden dump");
  ASSERT_EQ(dump.samples.size(), 2U);
  EXPECT_THAT(names(dump, 1), ElementsAre("conv_Relu", "conv_weights"));
  EXPECT_THAT(values(tensor(dump, "conv_Relu", 0)), ElementsAre(1, -2));
  EXPECT_THAT(values(tensor(dump, "conv_Relu", 1)), ElementsAre(3, 4));
  EXPECT_EQ(tensor(dump, "conv_Relu").layout, "NHWC");
  EXPECT_EQ(tensor(dump, "conv_weights").role, DumpRole::weight);
  EXPECT_THAT(dump.skipped, IsEmpty());
}

TEST_F(DpuDump, AFloatTwinGivesTheFixPositionUnderEitherNaming) {
  files.add("d/dump_results_0/a_aquant.bin", "\1\xfd");
  files.add("d/dump_results_0/a_aquant_float.bin", floats({0.125, -0.375}));
  EXPECT_EQ(scale_of(tensor(open(), "a")), 0.125);
  files.add("e/a_aquant_int8.bin", "\1\x7f");
  files.add("e/a_aquant.bin", floats({4, 900}));
  files.add("e/b_Conv2D.bin", floats({0.3F}));
  EXPECT_EQ(scale_of(tensor(open("e"), "a")), 4);
  EXPECT_THAT(values(tensor(open("e"), "b_Conv2D")), ElementsAre(0.3F));
}

TEST_F(DpuDump, CaffeHasFloatsInOneOrderAndCodesInAnother) {
  files.add("d/conv1.txt", "shape: 1 2 1 1\n0.5\n2\n");
  files.add("d/conv1_weight.txt", "shape: 1 1 1 1\n3\n");
  files.add("d/cut.txt", "shape: 1 2 1 1\n0.5\n");
  const Dump text = open();
  EXPECT_EQ(text.format, "DNNDK Caffe golden dump");
  EXPECT_EQ(tensor(text, "conv1").layout, "NCHW");
  EXPECT_EQ(tensor(text, "conv1").read().shape(), (Shape{1, 2, 1, 1}));
  EXPECT_THAT(values(tensor(text, "conv1")), ElementsAre(0.5, 2));
  EXPECT_EQ(tensor(text, "conv1_weight").type, ElementType::float32);
  EXPECT_THAT(skipped(text), ElementsAre(HasSubstr("cut.txt: its 1 value")));

  files.add("dump_gpu/conv1.bin", "\xff");
  files.add("dump_gpu/conv1_weights.bin", "\2");
  const Dump codes = open("dump_gpu");
  EXPECT_EQ(tensor(codes, "conv1").layout, "NHWC");
  EXPECT_THAT(values(tensor(codes, "conv1")), ElementsAre(-1));
  EXPECT_EQ(tensor(codes, "conv1_weights").role, DumpRole::weight);
}

TEST_F(DpuDump, PyTorchHasShapesOrderAndPositions) {
  const std::string folder = "d/deploy_check_data_int/Net/";
  files.add(folder + "shape.txt",
            "(1, 2): Net::input_0\n[1, 1]: Net::Net/Conv2d[z]/1\n"
            "[1, 1]: Net::Net/ReLU[a]/2\n[1, 3]: Net::Net/cut\n");
  files.add(folder + "Net__input_0_fix.bin", "\1\2");
  files.add(folder + "Net__Net_Conv2d_z__1.bin", floats({0.3F}));
  files.add(folder + "Net__Net_ReLU_a__2_fix.bin", "\3");
  files.add(folder + "Net__Net_cut_fix.bin", "\3");
  files.add(
      "d/quant_info.json",
      R"({"output": {"Net::input_0": [8, 5], "Net::Net/ReLU[a]/2": [[8, -1]], "x": [8, null]}})");
  const Dump dump = open();
  EXPECT_THAT(names(dump),
              ElementsAre("Net__input_0", "Net__Net_Conv2d_z__1", "Net__Net_ReLU_a__2"));
  const std::vector<DumpTensor>& all = dump.samples[0].tensors;
  EXPECT_EQ(all[0].role, DumpRole::graph_input);
  EXPECT_EQ(all[0].read().shape(), (Shape{1, 2}));
  EXPECT_EQ(scale_of(all[0]), 1.0 / 32);
  EXPECT_EQ(all[1].type, ElementType::float32);
  EXPECT_EQ(scale_of(all[2]), 2);
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("cut_fix.bin: its 1 value")));
  EXPECT_EQ(scale_of(tensor(open(folder), "Net__input_0")), 1.0 / 32);

  files.add("quant_info.json", R"({"output": {"Net::input_0": [8, )");
  EXPECT_REFUSED(open("d", {"quant_info.json"}), "quant_info.json", "damaged");
  files.add("quant_info (1).json", R"({"output": {"Net::input_0": [8, 3]}})");
  EXPECT_EQ(scale_of(tensor(open("d", {"quant_info (1).json"}), "Net__input_0")), 0.125);
  files.add("quant_info.json", R"({"output": {"Other::input_0": [8, 3]}})");
  EXPECT_REFUSED(open("d", {"quant_info.json"}), "no map or scales that go with this dump");
}

TEST_F(DpuDump, DnndkBoardFilesLoseTheirKernelsName) {
  for (const std::string name : {"Net_conv_1_Conv2D_in0", "Net_conv_1_Conv2D_out0", "Net_add_in1",
                                 "Net_add_out", "Net_add_code", "Net_conv_1_Conv2D_w"}) {
    files.add("d/dump_4711/tf_inception_v1_0_" + name + ".bin", "\x80");
  }
  const Dump dump = open();
  EXPECT_EQ(dump.format, "DNNDK board dump");
  EXPECT_THAT(names(dump), ElementsAre("Net_add", "Net_add", "Net_conv_1_Conv2D",
                                       "Net_conv_1_Conv2D", "Net_conv_1_Conv2D_w"));
  const std::vector<DumpTensor>& all = dump.samples[0].tensors;
  using enum DumpRole;
  EXPECT_THAT(each(all, &DumpTensor::role), ElementsAre(operand, result, operand, result, weight));
  EXPECT_EQ(all[0].index, 1U);
  EXPECT_THAT(values(all[1]), ElementsAre(-128));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("instructions")));
}

TEST_F(DpuDump, CopiesOfOutputsTellTheOrderOfDnndksNodes) {
  for (const auto& [name, content] : ByName<std::string>{{"z_in0", "image"},
                                                         {"z_out0", "first"},
                                                         {"m_in0", "first"},
                                                         {"m_out0", "second"},
                                                         {"a_in0", "first"},
                                                         {"a_in1", "second"},
                                                         {"a_out0", "sum"}}) {
    files.add("d/net_0_" + name + ".bin", content);
  }
  EXPECT_TRUE(open().in_run_order);
  EXPECT_THAT(names(open()), ElementsAre("z", "z", "m", "m", "a", "a", "a"));
  files.add("d/net_0_m_in0.bin", "joined");
  EXPECT_FALSE(open().in_run_order);
}

TEST_F(DpuDump, ANetworkMayHaveSeveralKernelsAndThreads) {
  for (const std::string folder : {"dump_1/", "dump_1/thread1/"}) {
    files.add(folder + "resnet50_0_conv1_out0.bin", "\1");
    files.add(folder + "resnet50_2_fc1000_out0.bin", "\2");
  }
  const Dump dump = open("dump_1");
  EXPECT_EQ(dump.samples.size(), 2U);
  EXPECT_THAT(names(dump, 1), ElementsAre("conv1", "fc1000"));
}

TEST_F(DpuDump, VartEnginesAreSamples) {
  files.add("d/subgraph_conv/input/0.data_fix.bin", "\1");
  files.add("d/subgraph_conv/internal/0.conv_Relu_aquant.bin", "\2");
  files.add("d/subgraph_conv/internal/1.conv_Relu_aquant.bin", "\3");
  files.add("d/subgraph_conv/output/0.empty.bin", "");
  files.add("d/subgraph_conv/output/notes.txt", "hello");
  const Dump dump = open();
  EXPECT_EQ(dump.format, "VART board dump");
  EXPECT_THAT(names(dump), ElementsAre("data", "conv_Relu"));
  EXPECT_THAT(values(tensor(dump, "conv_Relu", 1)), ElementsAre(3));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("notes.txt"), HasSubstr("is empty")));
}

TEST_F(DpuDump, OfABoardAndAGoldenDumpTheBoardIsTaken) {
  files.add("d/dump_results_0/a_aquant.bin", "\1");
  files.add("d/dump_7/net_a_out0.bin", "\2");
  const Dump dump = open();
  EXPECT_THAT(values(tensor(dump, "a")), ElementsAre(2));
  EXPECT_THAT(dump.notes, ElementsAre(HasSubstr("dump_results_0")));
}

TEST_F(DpuDump, LeavesOtherRawFilesAlone) {
  files.add("d/conv_out.bin", "\1");
  files.add("d/output/1.bin", "\1");
  EXPECT_EQ(open().format, "raw files");
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
