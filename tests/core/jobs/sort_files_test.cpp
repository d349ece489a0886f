#include "core/jobs/intake/sort_files.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <utility>
#include <vector>

#include "core/graph/onnx/onnx_file.h"
#include "core/io/archives/zip.h"
#include "core/tensor/npy.h"
#include "tests/support/memory_files.h"

namespace quantscope::jobs {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// y = op_type(x, w), as the bytes of its file.
std::string model_file(const std::string& op_type, const Tensor& w) {
  const Graph graph = {.inputs = {"x"},
                       .outputs = {"y"},
                       .nodes = {{.op_type = op_type, .inputs = {"x", "w"}, .outputs = {"y"}}},
                       .constants = {{"w", w}},
                       .types = {{"x", {.element = w.type()}}}};
  return session_request({.ir_version = 10, .opsets = {{"", 21}}, .graph = graph}).model;
}

std::string float_model() { return model_file("Mul", Tensor::zeros(ElementType::float32, {})); }
std::string half_model() { return model_file("Mul", Tensor::zeros(ElementType::float16, {})); }
std::string quantized_model() { return model_file("QuantizeLinear", Tensor::of<float>({}, {1})); }

constexpr int64_t kWeightCount = 1 << 16;

/// Its weight is large enough to be kept beside it, in a file called "0".
std::string large_model() {
  return model_file("Mul", Tensor::zeros(ElementType::float32, {kWeightCount}));
}
std::string large_weights() { return std::string(kWeightCount * sizeof(float), '\0'); }

auto unused(const std::string& path, const std::string& reason, bool faulty = false) {
  return AllOf(Field(&UnusedFile::path, path), Field(&UnusedFile::reason, HasSubstr(reason)),
               Field(&UnusedFile::faulty, faulty));
}

auto group(const std::string& description, const std::vector<std::string>& flags) {
  return AllOf(Field(&DataGroup::description, description), Field(&DataGroup::flags, flags));
}

class SortFiles : public testing::Test {
 protected:
  void add(const std::string& path, std::string content = "1234") {
    files_.add(path, std::move(content));
    paths_.push_back(path);
  }

  void add_images(const std::string& prefix, int count) {
    for (int i = 0; i < count; ++i) add(std::format("{}{}.png", prefix, i));
  }

  /// Six arrays, whose sizes differ unless they are to pass for inputs.
  void add_arrays(const std::string& folder, bool of_one_size = false) {
    for (int i = 1; i <= 6; ++i) {
      add(std::format("{}/{}.npy", folder, i),
          write_npy(Tensor::zeros(ElementType::int8, {of_one_size ? 4 : i})));
    }
  }

  SortedFiles sorted() const { return sort_files(files_, paths_); }
  SortedFiles sorted(uint64_t most_model_bytes) const {
    return sort_files(files_, paths_, most_model_bytes);
  }

  SortedFiles sorted(const ChosenRoles& chosen) const {
    return sort_files(files_, paths_, UINT64_MAX, chosen);
  }

 private:
  MemoryFiles files_;
  std::vector<std::string> paths_;
};

TEST_F(SortFiles, LeavesRolesEmptyUntilThereAreFilesForThem) {
  EXPECT_FALSE(sorted().reference);
  add("a.onnx", float_model());
  EXPECT_EQ(sorted().reference.value().path, "a.onnx");
  EXPECT_FALSE(sorted().candidate);
  EXPECT_THAT(sorted().data, IsEmpty());
  EXPECT_THAT(sorted().labels, IsEmpty());
}

TEST_F(SortFiles, TheUserChoosesAmongModels) {
  add("a.onnx", float_model());
  add("b.onnx", quantized_model());
  add("c.onnx", half_model());
  const SortedFiles files =
      sorted(ChosenRoles{{"a.onnx", FileRole::candidate}, {"b.onnx", FileRole::reference}});
  EXPECT_EQ(files.reference.value().path, "b.onnx");
  EXPECT_EQ(files.candidate.value().path, "a.onnx");
  EXPECT_THAT(files.unused, ElementsAre(unused("c.onnx", "two models")));
}

TEST_F(SortFiles, AFolderThatIsNamedLikeInputsCanBeADump) {
  add("a.onnx", float_model());
  add_arrays("calibrated_int8");
  EXPECT_FALSE(sorted().candidate);
  const SortedFiles files = sorted(ChosenRoles{{"calibrated_int8", FileRole::candidate}});
  EXPECT_THAT(files.candidate.value().dumped, SizeIs(6));
  EXPECT_THAT(files.data, IsEmpty());
}

TEST_F(SortFiles, ADumpCanBeInputsOrLeftOut) {
  add("a.onnx", float_model());
  add_arrays("board");
  EXPECT_THAT(sorted(ChosenRoles{{"board", FileRole::inputs}}).data,
              ElementsAre(group("6 files", {"board"})));
  const SortedFiles files = sorted(ChosenRoles{{"board", FileRole::unused}});
  EXPECT_FALSE(files.candidate);
  EXPECT_THAT(files.unused, SizeIs(6));
}

TEST_F(SortFiles, ChosenLabelsOutrankThoseThatAreCalledSo) {
  add("classes.txt", "1\n2\n");
  add("labels.txt", "3\n4\n");
  const SortedFiles files = sorted(ChosenRoles{{"classes.txt", FileRole::labels}});
  EXPECT_EQ(files.labels, "classes.txt");
  EXPECT_THAT(files.unused, ElementsAre(unused("labels.txt", "one file of labels")));
}

TEST_F(SortFiles, AnotherFrameworksModelIsToldWhatToDo) {
  add("model.tflite");
  EXPECT_THAT(sorted().unused, ElementsAre(unused("model.tflite", "tf2onnx")));
}

TEST_F(SortFiles, TheMostPreciseModelIsTheReferenceWhateverItsName) {
  add("float.onnx", quantized_model());
  add("half.ONNX", half_model());
  EXPECT_EQ(sorted().reference.value().path, "half.ONNX");
  EXPECT_EQ(sorted().candidate.value().form, "Q/DQ");
  add("int8.onnx", float_model());
  EXPECT_EQ(sorted().reference.value().path, "int8.onnx");
}

TEST_F(SortFiles, OfEqualModelsTheOldestIsTheReferenceAndTheNewestTheCandidate) {
  for (const char* name : {"c.onnx", "b.onnx", "a.onnx"}) add(name, float_model());
  const SortedFiles files = sorted();
  EXPECT_EQ(files.reference.value().path, "c.onnx");
  EXPECT_EQ(files.candidate.value().path, "a.onnx");
  EXPECT_THAT(files.unused, ElementsAre(unused("b.onnx", "two models")));
}

TEST_F(SortFiles, AModelThatIsTooLargeTakesItsRoleUnread) {
  const size_t most = float_model().size();
  add("small.onnx", float_model());
  add("large.onnx", std::string(most + 1, 'x'));
  const SortedFiles files = sorted(most);
  EXPECT_EQ(files.reference.value().path, "large.onnx");
  EXPECT_EQ(files.reference.value().bytes, most + 1);
  EXPECT_EQ(files.candidate.value().form, "float32");
}

TEST_F(SortFiles, ADamagedModelIsFaultyAndTakesNoRole) {
  add("cut.onnx", float_model().substr(0, 20));
  EXPECT_FALSE(sorted().reference);
  EXPECT_THAT(sorted().unused, ElementsAre(unused("cut.onnx", "cut.onnx", true)));
}

TEST_F(SortFiles, ExternalWeightsGoWithTheirModel) {
  add("m/a.onnx", large_model());
  EXPECT_THAT(sorted().unused, ElementsAre(unused("m/a.onnx", "m/0", true)));

  add("m/0", large_weights());
  add("m/x.bin");
  const SortedFiles files = sorted();
  EXPECT_THAT(files.reference.value().weights, ElementsAre("m/0"));
  EXPECT_THAT(files.data, ElementsAre(group("1 array file", {"m/x.bin"})));
  EXPECT_THAT(files.unused, IsEmpty());
}

TEST_F(SortFiles, AModelThatIsLeftOutTakesItsWeightsWithIt) {
  add("a.onnx", float_model());
  add("b.onnx", large_model());
  add("c.onnx", float_model());
  add("0", large_weights());
  EXPECT_THAT(sorted().data, IsEmpty());
  EXPECT_THAT(sorted().unused, ElementsAre(unused("b.onnx", ""), unused("0", "weights")));
}

TEST_F(SortFiles, AFewFilesStayApartSoThatEachCanFeedItsOwnInput) {
  add("template.jpg");
  add("ids.npy");
  EXPECT_THAT(sorted().data,
              ElementsAre(group("1 array file", {"ids.npy"}), group("1 image", {"template.jpg"})));
}

TEST_F(SortFiles, ManyAreGroupedByFolder) {
  add_images("", 2);
  add_images("left/", 5);
  add_images("right/", 5);
  EXPECT_THAT(sorted().data,
              ElementsAre(group("2 images", {"0.png", "1.png"}), group("5 images", {"left"}),
                          group("5 images", {"right"})));
}

TEST_F(SortFiles, AFolderThatHoldsOtherSamplesTooIsGivenFileByFile) {
  add_images("mixed/", 5);
  add("mixed/x.npy");
  EXPECT_THAT(sorted().data, ElementsAre(group("1 array file", {"mixed/x.npy"}),
                                         Field(&DataGroup::flags, SizeIs(5))));
}

TEST_F(SortFiles, AFolderForEachClassMakesOneGroup) {
  for (int i = 0; i < 6; ++i) add_images(std::format("val/{}/", i), 2);
  add("val/0/more.webp");
  add("val/preview.tif");
  const SortedFiles files = sorted();
  EXPECT_THAT(files.data, ElementsAre(group("13 images", {"val"})));
  EXPECT_EQ(files.class_folders, "val");
  EXPECT_THAT(files.labels, IsEmpty());
  EXPECT_THAT(files.unused, ElementsAre(unused("val/preview.tif", "beside")));
}

TEST_F(SortFiles, AZipOfImagesIsDataAndOneOfArraysMayBeADump) {
  add("a.onnx", float_model());
  add("photos.zip", write_zip({{"val/cat/1.png", "1234"}, {"val/dog/1.png", "1234"}}));
  add("arrays.zip", write_zip({{"a.npy", write_npy(Tensor::zeros(ElementType::int8, {1}))},
                               {"b.npy", write_npy(Tensor::zeros(ElementType::int8, {2}))}}));
  EXPECT_EQ(sorted().candidate.value().path, "arrays.zip");
  EXPECT_THAT(sorted().data, ElementsAre(group("2 images", {"photos.zip"})));
  EXPECT_EQ(sorted().class_folders, "photos.zip/val");

  add("b.onnx", float_model());
  EXPECT_THAT(sorted().data, ElementsAre(group("2 images", {"photos.zip"}),
                                         group("2 array files", {"arrays.zip"})));
}

TEST_F(SortFiles, TextInAnotherEncodingIsFaulty) {
  add("val.txt", "caf\xE9.png 3\n");
  EXPECT_THAT(sorted().unused, ElementsAre(unused("val.txt", "not UTF-8", true)));
}

TEST_F(SortFiles, AListStandsForTheSamples) {
  add_images("", 3);
  add("inputs.txt", "1.png\n2.png\n");
  const SortedFiles files = sorted();
  ASSERT_THAT(files.data, SizeIs(1));
  EXPECT_THAT(files.data[0].flags, ElementsAre("inputs.txt"));
  EXPECT_THAT(files.data[0].files, SizeIs(4));
  EXPECT_THAT(files.labels, IsEmpty());
}

TEST_F(SortFiles, LabelsAreKnownByTheirContentButFirstByTheirName) {
  add("val.txt", "0.png 3\n1.png 5\n");
  EXPECT_EQ(sorted().labels, "val.txt");

  add("Labels.npy", write_npy(Tensor::of<int64_t>({2}, {3, 5})));
  add("more.csv", "0.png,3\n");
  EXPECT_EQ(sorted().labels, "Labels.npy");
  EXPECT_THAT(sorted().data, IsEmpty());
  EXPECT_THAT(sorted().unused,
              ElementsAre(unused("val.txt", "labels"), unused("more.csv", "labels")));
}

TEST_F(SortFiles, ClassNamesAreNotLabels) {
  add("labels.txt", "cat\ndog\n");
  EXPECT_THAT(sorted().labels, IsEmpty());
  EXPECT_THAT(sorted().unused, ElementsAre(unused("labels.txt", "labels.txt", true)));
}

TEST_F(SortFiles, AllElseIsSetAsideWithAReason) {
  add("photos/._0.png");
  add("LICENSE", "Copyright 2026");
  add("notes.txt", "Try per-channel weights.");
  add("train.py");
  EXPECT_THAT(sorted().unused,
              ElementsAre(unused("photos/._0.png", "hidden"), unused("LICENSE", "not a model"),
                          unused("notes.txt", "not a model"), unused("train.py", "not a model")));
}

TEST_F(SortFiles, AFolderOfArraysIsADumpForOneModelAndInputsForTwo) {
  add_arrays("board");
  add("a.onnx", float_model());
  const SortedFiles files = sorted();
  EXPECT_EQ(files.reference.value().path, "a.onnx");
  EXPECT_EQ(files.candidate.value().form, "npy files, 6 tensors");
  EXPECT_THAT(files.candidate.value().dumped, SizeIs(6));
  EXPECT_THAT(files.data, IsEmpty());

  add("b.onnx", float_model());
  EXPECT_EQ(sorted().candidate.value().path, "b.onnx");
  EXPECT_THAT(sorted().data, ElementsAre(group("6 array files", {"board"})));
}

TEST_F(SortFiles, ADumpIsToldFromInputsAndItsMapInOneFolder) {
  add("case/a.onnx", float_model());
  add_arrays("case/board");
  add_arrays("case/cats", /*of_one_size=*/true);
  add_arrays("case/inputs");
  add("case/map (1).csv");
  const SortedFiles files = sorted();
  EXPECT_EQ(files.candidate.value().path, "case/board");
  EXPECT_EQ(files.map, "case/map (1).csv");
  EXPECT_THAT(files.data, SizeIs(2));
  EXPECT_THAT(files.unused, IsEmpty());
}

TEST_F(SortFiles, OfTwoDumpsTheGoldenOneIsTheReferenceAndAModelTheirGraph) {
  add_arrays("board");
  add_arrays("golden");
  EXPECT_EQ(sorted().reference.value().path, "golden");
  EXPECT_EQ(sorted().candidate.value().path, "board");

  add("a.onnx", float_model());
  add("cat.png");
  EXPECT_EQ(sorted().reference.value().path, "golden");
  EXPECT_EQ(sorted().model.value().path, "a.onnx");
  EXPECT_THAT(sorted().unused, ElementsAre(unused("cat.png", "no inputs")));
}

TEST_F(SortFiles, TargetsAndEncodingsAreKnownByTheirContent) {
  add("a.onnx", float_model());
  add("chip.json", R"({"extends": "dpu"})");
  add("typo.json", R"({"extends": "dpv"})");
  add("scales.cache", "TRT-8601-EntropyCalibration2\nx: 3c010a14\n");
  EXPECT_THAT(sorted().targets, ElementsAre("chip.json"));
  EXPECT_EQ(sorted().encodings, "scales.cache");
  EXPECT_THAT(sorted().unused, ElementsAre(unused("typo.json", "'dpu'", /*faulty=*/true)));
}

TEST_F(SortFiles, TwoDumpsMayComeInOneFolder) {
  add_arrays("case/day/first");
  add_arrays("case/day/second");
  EXPECT_EQ(sorted().reference.value().path, "case/day/first");
  EXPECT_EQ(sorted().candidate.value().path, "case/day/second");
}

TEST_F(SortFiles, ADumpKeepsItsCopyOfTheModel) {
  add("a.onnx", float_model());
  add_arrays("output/dump_data");
  add("output/model/new_a.onnx", float_model());
  EXPECT_EQ(sorted().reference.value().path, "a.onnx");
  EXPECT_EQ(sorted().candidate.value().path, "output");
}

TEST_F(SortFiles, AModelMayLieAmongItsDumpsFiles) {
  add("run/a.onnx", float_model());
  add_arrays("run");
  EXPECT_EQ(sorted().reference.value().path, "run/a.onnx");
  EXPECT_EQ(sorted().candidate.value().path, "run");
}

}  // namespace
}  // namespace quantscope::jobs
