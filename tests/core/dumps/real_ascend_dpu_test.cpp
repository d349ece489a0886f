#include <cmath>
#include <cstdlib>

#include "native/platform/disk_files.h"
#include "tests/core/dumps/ascend_fixture.h"

// Files that Huawei's and AMD's tools wrote, which are not part of the project.

namespace quantscope::dumps::dump_fixture {
namespace {

class RealAscendAndDpu : public DumpTest {
 protected:
  void SetUp() override {
    const char* data = std::getenv("QUANTSCOPE_TEST_DATA");
    if (data == nullptr) GTEST_SKIP() << "QUANTSCOPE_TEST_DATA is not set";
    root = join_path(data, "samples");
  }

  Dump real(const std::string& path) const { return open_dump(disk, join_path(root, path)); }

  /// Of a synthetic dump of one operator, under a real model's JSON.
  std::vector<DumpTensor> under(const std::string& json, const std::string& op,
                                const std::string& content) {
    const std::string folder = "d" + std::to_string(++dumps);
    files.add(json, read_all(*disk.open(root + "/ascend/om-json/" + json)));
    files.add(folder + "/" + op_file(op, 0), content);
    return open(folder, {json}).samples.at(0).tensors;
  }

  native::DiskFiles disk;
  std::string root;
  int dumps = 0;
};

TEST_F(RealAscendAndDpu, MsprobesRunOfTheOnnxModel) {
  const Dump dump = real("resnet8/msprobe/output");
  EXPECT_EQ(dump.format, "msprobe ONNX dump");
  EXPECT_THAT(dump.skipped, IsEmpty());
  const std::vector<DumpTensor>& all = dump.samples.at(0).tensors;
  EXPECT_EQ(std::ranges::count(all, DumpRole::result, &DumpTensor::role), 25);
  EXPECT_EQ(std::ranges::count(all, DumpRole::operand, &DumpTensor::role), 49);
  EXPECT_EQ(all.front().read(), real("resnet8/msprobe/input.npy").samples[0].tensors[0].read());
  for (const DumpTensor& file : all) {
    EXPECT_EQ(file.read().size(), file.elements);
    if (file.type == ElementType::float32) continue;
    EXPECT_EQ(file.read(), Tensor::of<int64_t>({2}, {-1, 64}));
  }

  const Dump converted = real("resnet8/msprobe/npy_to_dump");
  EXPECT_EQ(tensor(converted, "Identity").read(), all.back().read());
  EXPECT_FLOAT_EQ(values(all.back()).at(4), 0.7511924F);
}

TEST_F(RealAscendAndDpu, OmJsonTellsWhatEachOperatorComputes) {
  const std::string one_to_one = op_dump({vector_of({1})}, {vector_of({2})});
  for (const auto& [op, node] : std::vector<std::pair<std::string, std::string>>{
           {"Conv2D.PartitionedCall_Conv_52_Conv2D_12", "Conv_52"},
           {"TransData.trans_Cast_10trans_TransData_8", "Conv_52"},
           {"LeakyRelu.LeakyRelu_54", "LeakyRelu_54"},
           {"RealDiv.Div_315Sqrt_316", "Sqrt_316"},
           {"BatchMatMulV2.MatMul_368", "Add_370"},
           {"Sub.Sub_308Mul_309_SquarePartitionedCall_ReduceMean_310_ReduceMean_163",
            "ReduceMean_310"}}) {
    const DumpTensor output = under("tdnn.om.json", op, one_to_one).back();
    EXPECT_EQ(output.name, node);
    EXPECT_TRUE(output.from_map && output.names_node) << op;
  }
  // The first says "Conv_52" but comes before it; the second is one of three parts of a node.
  for (const std::string op :
       {"TransData.trans_TransData_4", "Add.PartitionedCall_RandomNormalLike_327_add_172"}) {
    EXPECT_FALSE(under("tdnn.om.json", op, one_to_one).back().from_map) << op;
  }

  const DumpTensor input = under("nms_model.json", "Cast.trans_Cast_2", one_to_one).front();
  EXPECT_EQ(input.name, "scores_all");
  EXPECT_EQ(input.role, DumpRole::graph_input);
  EXPECT_EQ(input.index, 1U);
}

TEST_F(RealAscendAndDpu, OmJsonGivesTheShapesThatAHeaderLacks) {
  const DumpTensor blocks = under("tdnn.om.json", "TransData.trans_TransData_4",
                                  op_dump({}, {offsets({1, 2, 1, 1804, 16}, kNc1hwc0, {})}))[0];
  EXPECT_EQ(blocks.shape, (Shape{1, 23, 1, 1804}));
  EXPECT_EQ(values(blocks).at(22 * 1804 + 5), (1804 + 5) * 16 + 6);
  const DumpTensor tiles = under("tdnn.om.json", "BatchMatMulV2.MatMul_368",
                                 op_dump({}, {offsets({1, 2, 1, 16, 16}, kFractalNz, {})}))[0];
  EXPECT_EQ(tiles.shape, (Shape{1, 1, 28}));
  EXPECT_EQ(values(tiles).at(27), 256 + 11);
}

TEST_F(RealAscendAndDpu, DnndksGoldenText) {
  const std::vector<float> codes = values(tensor(real("dpu/dnndk"), "input"));
  ASSERT_EQ(codes.size(), 224U * 224 * 3);
  EXPECT_EQ(codes.front(), -13);
  EXPECT_EQ(std::accumulate(codes.begin(), codes.end(), 0.0), -1893107);
}

/// A convolution of width 3 over channels-last tensors, rounded as a DPU rounds.
std::vector<float> convolved(const DumpTensor& input, const DumpTensor& weight,
                             const DumpTensor& bias, float scale) {
  const auto reals = [](const DumpTensor& codes) {
    return to_vector<double>(dequantize(codes.read(), codes.encoding.value()));
  };
  const std::vector<double> x = reals(input), w = reals(weight), b = reals(bias);
  const int64_t channels = input.shape.value().back();
  std::vector<float> codes;
  for (int64_t start = -channels; start + channels < std::ssize(x); start += channels) {
    for (size_t out = 0; out < b.size(); ++out) {
      double sum = b[out];
      for (int64_t i = 0; i < 3 * channels; ++i) {
        if (start + i < 0 || start + i >= std::ssize(x)) continue;
        sum += x[start + i] * w.at(out * 3 * channels + i);
      }
      codes.push_back(std::clamp<float>(std::floor(sum / scale + 0.5), -128, 127));
    }
  }
  return codes;
}

TEST_F(RealAscendAndDpu, PyTorchsGoldenDumpAgreesWithItsOwnArithmetic) {
  const Dump dump = real("dpu/no-licence/conv1d");
  EXPECT_EQ(dump.format, "Vitis AI PyTorch golden dump");
  EXPECT_THAT(dump.skipped, IsEmpty());
  const std::vector<DumpTensor>& all = dump.samples.at(0).tensors;
  ASSERT_EQ(all.size(), 17U + 20);  // the lines of shape.txt, and the parameters
  for (const DumpTensor& file : all) EXPECT_EQ(file.read().size(), file.elements);

  // quant_info.json has these too, under names that no file has.
  std::vector<float> positions;
  for (const DumpTensor& file : std::span(all).first(17)) {
    if (file.encoding) positions.push_back(-std::log2(file.encoding->scales[0]));
  }
  EXPECT_THAT(positions, ElementsAre(5, 5, -2, -2, -1, -1, -1, -2, -2, -2, -2, -4));

  for (const auto& [line, layer] : {std::pair(1, "0"), {5, "5"}, {9, "10"}}) {
    const std::string parameter = std::string("StreetFighterCNN__model_") + layer;
    EXPECT_EQ(values(all[line]),
              convolved(all[line - 1], tensor(dump, parameter + "_weight"),
                        tensor(dump, parameter + "_bias"), all[line].encoding.value().scales[0]));
  }
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
