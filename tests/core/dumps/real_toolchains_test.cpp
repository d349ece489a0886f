#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "core/base/strings.h"
#include "core/dumps/names.h"
#include "core/io/table.h"
#include "native/platform/disk_files.h"
#include "tests/core/dumps/dump_fixture.h"

// Real files of Rockchip's, Qualcomm's, NVIDIA's and ONNX's tools. Expected values are what those
// tools printed, what another of them dumped for the same model and input, or what NumPy reads.

namespace quantscope::dumps::dump_fixture {
namespace {

using testing::FloatNear;
using testing::Pointwise;

class RealToolchains : public testing::Test {
 protected:
  void SetUp() override {
    const char* data = std::getenv("QUANTSCOPE_TEST_DATA");
    if (data == nullptr) GTEST_SKIP() << "QUANTSCOPE_TEST_DATA is not set";
    root = std::string(data) + "/samples/";
  }

  Dump open(const std::string& path, const std::string& side_file = "") const {
    if (side_file.empty()) return open_dump(disk, root + path);
    return open_dump(disk, root + path, std::vector{root + side_file});
  }
  std::string text(const std::string& path) const { return read_all(*disk.open(root + path)); }
  ByName<Encoding> scales(const std::string& path) const {
    return open("resnet8/qnn/input.npy", path).encodings;
  }

  native::DiskFiles disk;
  std::string root;
};

Dump with_unmangled_names(Dump dump) {
  for (DumpTensor& dumped : dump.samples.at(0).tensors) dumped.name = unmangled(dumped.name);
  return dump;
}

double sum(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double distance(const std::vector<float>& a, const std::vector<float>& b) {
  double squares = 0;
  for (size_t i = 0; i < a.size(); ++i) squares += std::pow(a[i] - b.at(i), 2);
  return std::sqrt(squares);
}

/// The furthest that a value is from one of the encoding's codes, in steps.
double off_grid(const DumpTensor& dumped, const Encoding& encoding) {
  double furthest = 0;
  for (const float value : values(dumped)) {
    const double code = value / encoding.scales[0] + encoding.zero_points[0];
    const double nearest =
        std::clamp(std::round(code), lowest_of(encoding.type), highest_of(encoding.type));
    furthest = std::max(furthest, std::abs(code - nearest));
  }
  return furthest;
}

TEST_F(RealToolchains, RknnGivesTheDistancesThatItPrinted) {
  const Dump simulator = open("resnet8/rknn/snapshot");
  const Dump golden = open("resnet8/rknn/snapshot/golden");
  EXPECT_EQ(simulator.format, "RKNN snapshot");
  EXPECT_THAT(skipped(simulator), IsEmpty());
  ASSERT_EQ(names(simulator).size(), 28);
  EXPECT_EQ(names(golden), names(simulator));
  EXPECT_EQ(tensor(simulator, "input_1").role, DumpRole::graph_input);

  const std::string table = text("resnet8/rknn/snapshot/error_analysis.txt");
  size_t row = 0;
  size_t measured = 0;
  for (const std::string_view line : split(table, '\n')) {
    if (!line.starts_with('[')) continue;
    const DumpTensor& simulated = simulator.samples[0].tensors.at(row);
    const DumpTensor& exact = golden.samples[0].tensors.at(row++);
    EXPECT_THAT(line, HasSubstr("] " + simulated.name));
    if (line.find('|') == std::string_view::npos) continue;
    const double printed = std::stod(std::string(line.substr(line.find('|') + 1)));
    EXPECT_NEAR(distance(values(exact), values(simulated)), printed, 1e-4) << line;
    ++measured;
  }
  EXPECT_EQ(measured, 21);
}

TEST_F(RealToolchains, RknnTextHoldsWhatItsArraysHold) {
  for (const std::string run : {"golden", "simulator"}) {
    const Dump arrays = open("resnet8/rknn/snapshot/" + run + "/npy");
    ASSERT_EQ(names(arrays).size(), 28);
    for (const DumpTensor& array : arrays.samples[0].tensors) {
      const Dump twin = open("resnet8/rknn/snapshot/" + run + "/" + array.key + ".txt");
      EXPECT_EQ(twin.samples[0].tensors[0].name, array.name);
      EXPECT_THAT(values(twin.samples[0].tensors[0]), Pointwise(FloatNear(2e-6), values(array)));
    }
  }
}

TEST_F(RealToolchains, RknnOlderTablesGiveNamesAndTheInput) {
  MemoryFiles files;
  for (const std::string table : {"error_analysis.txt", "map_name_to_file.txt"}) {
    files.add("d/" + table, text("rockchip/yolov6/" + table));
  }
  files.add("d/simulator/images.txt", "0.5");
  files.add("d/simulator/_backbone_stem_rbr_reparam_Conv_output_0.txt", "0.5");
  const Dump dump = open_dump(files, "d");
  EXPECT_THAT(names(dump), ElementsAre("images", "/backbone/stem/rbr_reparam/Conv_output_0"));
  EXPECT_EQ(tensor(dump, "images").role, DumpRole::graph_input);
  EXPECT_EQ(dump.skipped.size(), 167 - 2);
}

TEST_F(RealToolchains, PolygraphyAimetAndRknnAgreeOnTheFloatModel) {
  const Dump polygraphy = open("resnet8/polygraphy/float_outputs.json");
  const Dump aimet = with_unmangled_names(open("resnet8/aimet/layer_outputs_fp32"));
  ASSERT_EQ(names(polygraphy).size(), 1 + 25);
  ASSERT_EQ(names(aimet).size(), 1 + 26);
  for (const DumpTensor& array : polygraphy.samples[0].tensors) {
    EXPECT_LT(distance(values(array), values(tensor(aimet, unmangled(array.name)))), 1e-2)
        << array.name;
  }
  const Dump rknn = open("resnet8/rknn/snapshot/golden");
  EXPECT_LT(distance(values(tensor(polygraphy, "Relu__26:0")), values(tensor(rknn, "Relu__26:0"))),
            1e-2);
  const Tensor input = tensor(open("resnet8/polygraphy/input.npy"), "input").read();
  EXPECT_EQ(tensor(polygraphy, "input_1").read(), input);
  EXPECT_EQ(values(tensor(aimet, "")), to_vector<float>(input));
}

TEST_F(RealToolchains, PolygraphyGivesTheDifferenceThatItPrinted) {
  const Dump quantized = open("resnet8/polygraphy/qdq_outputs.json");
  const std::vector<ElementType> types = each(quantized.samples[0].tensors, &DumpTensor::type);
  EXPECT_EQ(std::ranges::count(types, ElementType::float32), 1 + 56);
  EXPECT_EQ(std::ranges::count(types, ElementType::uint8), 18);
  for (const DumpTensor& array : quantized.samples[0].tensors)
    EXPECT_EQ(array.read().size(), array.elements);
  const std::vector<float> a = values(tensor(quantized, "Identity"));
  const std::vector<float> b =
      values(tensor(open("resnet8/polygraphy/float_outputs.json"), "Identity"));
  double total = 0;
  for (size_t i = 0; i < a.size(); ++i) total += std::abs(a[i] - b.at(i));
  EXPECT_NEAR(total / 10, 0.018537, 1e-6);
}

TEST_F(RealToolchains, AimetsSimulationLiesOnTheGridsOfEachVersion) {
  for (const std::string version : {"0.6.1", "1.0.0", "2.0.0"}) {
    const Dump dump = with_unmangled_names(
        open("resnet8/aimet/layer_outputs_quantsim",
             "resnet8/aimet/export/mlperf_resnet8_v" + version + ".encodings"));
    EXPECT_THAT(skipped(dump), IsEmpty());
    size_t checked = 0;
    for (const auto& [name, encoding] : dump.encodings) {
      if (std::ranges::count(names(dump), unmangled(name)) == 0) continue;
      EXPECT_LT(off_grid(tensor(dump, unmangled(name)), encoding), 1e-3) << version << " " << name;
      ++checked;
    }
    EXPECT_GE(checked, 16) << version;
  }
  EXPECT_THAT(open("resnet8/aimet").notes, Contains(HasSubstr("name it: layer_outputs_fp32.")));
  const Encoding simple = scales("qualcomm/no-licence/simple/SimpleModel.encodings").at("t.1");
  EXPECT_EQ(simple, (Encoding{ElementType::uint8, {0.006431372492921118F}, {145}}));
}

TEST_F(RealToolchains, QnnResultsLieOnTheGridOfTheirNet) {
  const std::string folder = "qualcomm/no-licence/resnet18";
  const Dump htp = open(folder + "/htp_int8");
  const DumpTensor probabilities = tensor(htp, "class_probs");
  EXPECT_EQ(probabilities.shape, (Shape{32, 1000}));
  EXPECT_NEAR(sum(values(probabilities)), -162.60833, 1e-4);
  EXPECT_LT(off_grid(probabilities, htp.encodings.at("class_probs")), 1e-4);

  EXPECT_THAT(open(folder).notes,
              Contains(HasSubstr("htp_int8 was read; to read another, name it: cpu_fp32")));
  const Dump cpu = open(folder + "/cpu_fp32");
  EXPECT_NEAR(sum(values(tensor(cpu, "class_probs"))), 0.884022, 1e-5);

  // The converter was given AIMET's encodings.
  const ByName<Encoding> aimet = scales(folder + "/resnet18.encodings");
  EXPECT_EQ(aimet.size(), 32);
  EXPECT_EQ(htp.encodings.at("_148").zero_points, aimet.at("148").zero_points);
  EXPECT_FLOAT_EQ(htp.encodings.at("_148").scales[0], aimet.at("148").scales[0]);
}

TEST_F(RealToolchains, TheQnnProvidersGraphHoldsTheModelsScales) {
  const Dump dump = open("resnet8/qnn/htp_tensors", "resnet8/qnn/ep_files");
  const Table table = read_table(*disk.open(root + "resnet8/qnn/htp_tensors.csv"), "table");
  ASSERT_EQ(names(dump).size(), 18);
  for (const TableRow& row : std::span(table.rows).subspan(1)) {
    const Encoding listed{ElementType::uint8, {std::stof(row.cells[2])}, {std::stof(row.cells[3])}};
    EXPECT_THAT(dump.encodings, Contains(testing::Pair(testing::_, listed))) << row.text;
    EXPECT_LT(off_grid(tensor(dump, row.cells[0].substr(0, 2)), listed), 1e-3);
  }
}

TEST_F(RealToolchains, TensorRtCachesGiveWhatPythonUnpacks) {
  for (const auto& [path, count, total] :
       {std::tuple("nvidia/calib_onnx_trt8502.table", 459, 187.7281995),
        std::tuple("nvidia/no-licence/calib_unnamed_trt8001.table", 521, 291.5392166)}) {
    std::vector<float> all;
    for (const auto& [name, encoding] : scales(path)) all.push_back(encoding.scales[0]);
    EXPECT_EQ(all.size(), count);
    EXPECT_NEAR(sum(all), total, 1e-6);
  }
}

TEST_F(RealToolchains, OnnxTestDataGivesWhatOnnxReads) {
  const ByName<std::vector<float>> sums = {
      {"dequantizelinear_axis", {1357, 11, 304, -2241}},
      {"qlinearconv", {6497, 0.00369205, 132, 0, 0.00172795, 255, 0.00162681, 123, 5998}},
      {"qlinearmatmul_2D_int8_float32", {-89, 0.0066, -14, 9, 0.00705, -13, 0.0107, -9, -34}},
      {"quantizelinear", {-249, 2, 128, 643}}};
  for (const auto& [name, expected] : sums) {
    const Dump dump = open("onnx/test_" + name);
    std::vector<float> found;
    for (const DumpTensor& each : dump.samples.at(0).tensors) found.push_back(sum(values(each)));
    EXPECT_THAT(found, Pointwise(FloatNear(1e-7), expected)) << name;
    EXPECT_EQ(tensor(dump, "y").role, DumpRole::graph_output);
    EXPECT_THAT(skipped(dump), IsEmpty());
  }
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
