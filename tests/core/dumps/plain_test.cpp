#include <cmath>

#include "tests/core/dumps/dump_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

using PlainDump = DumpTest;

TEST_F(PlainDump, ListsFilesAsPeopleCount) {
  files.add("d/a10.npy", npy({3}));
  files.add("d/a2.bin", "\1\2");
  files.add("d/deep/a1.txt", "0.5\n-1e2\n");
  const Dump dump = open("d/");
  EXPECT_EQ(dump.format, "npy and raw and text files");
  EXPECT_THAT(names(dump), ElementsAre("a2", "a10", "a1"));
  EXPECT_EQ(tensor(dump, "a10").shape, Shape{1});
  EXPECT_EQ(tensor(dump, "a2").type, ElementType::undefined);
  EXPECT_THAT(values(tensor(dump, "a2")), ElementsAre(1, 2));
  EXPECT_EQ(tensor(dump, "a1").path, "deep/a1.txt");
  EXPECT_THAT(values(tensor(dump, "a1")), ElementsAre(0.5, -100));
}

TEST_F(PlainDump, GivesWholeNumbersTheNarrowestType) {
  files.add("d/a.txt", "-128 127");
  files.add("d/b.txt", "0,255");
  files.add("d/c.txt", "# codes\r\n-1\r\n255\r\n");
  files.add("d/d.txt", "16777217");
  files.add("d/e.txt", "[1.0, -inf, nan]");
  const Dump dump = open();
  using enum ElementType;
  EXPECT_THAT(each(dump.samples[0].tensors, &DumpTensor::type),
              ElementsAre(int8, uint8, int16, int32, float32));
  EXPECT_THAT(to_vector<int32_t>(tensor(dump, "d").read()), ElementsAre(16777217));
  EXPECT_THAT(values(tensor(dump, "e")), ElementsAre(1, -INFINITY, testing::IsNan()));
}

TEST_F(PlainDump, SkipsWhatIsNoTensor) {
  files.add("d/good.npy", npy({1, 2}));
  files.add("d/cut.npy", npy({1, 2}).substr(0, npy({1, 2}).size() - 1));
  files.add("d/empty.bin", "");
  files.add("d/LICENSE", "Anyone may");
  files.add("d/photo", "\x89PNG\r\n\x1A\n...");
  files.add("d/table.csv", "1,2\n");
  for (const std::string silent :
       {"m.onnx", "m.onnx.data", ".DS_Store", "__MACOSX/x", "._good.npy"}) {
    files.add("d/" + silent, "\1\2");
  }
  const Dump dump = open();
  EXPECT_THAT(names(dump), ElementsAre("good"));
  EXPECT_THAT(
      skipped(dump),
      ElementsAre("LICENSE: line 1 holds more than numbers",
                  HasSubstr("cut.npy: the array is damaged"), "empty.bin: the file is empty",
                  "photo: it is an image, not a tensor", "table.csv: it is a table, not a tensor"));
}

TEST_F(PlainDump, TakesTwinsAsOneTensor) {
  files.add("d/a.npy", npy({0.123456F, 2}));
  files.add("d/a.txt", "0.12\n2.00\n");
  files.add("d/b.bin", floats({0.123456F, 2}));
  files.add("d/b.txt", "0.12\n2.00\n");
  files.add("d/c.bin", "\xFF\1");
  files.add("d/c.txt", "-1\n1\n");
  files.add("d/other.bin", "\1\2\3");
  files.add("d/other.txt", "1\n2\n");
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples[0].tensors, &DumpTensor::path),
              ElementsAre("a.npy", "b.bin", "c.txt", "other.bin", "other.txt"));
  EXPECT_THAT(values(tensor(dump, "b")), ElementsAre(0.123456F, 2));
  EXPECT_THAT(values(tensor(dump, "c")), ElementsAre(-1, 1));
}

TEST_F(PlainDump, TakesNumberedFoldersWithTheSameFilesAsSamples) {
  for (const int sample : {10, 2, 3}) {
    const std::string folder = "d/resnet50/sample_" + std::to_string(sample);
    files.add(folder + "/x.npy", npy({static_cast<float>(sample)}));
    if (sample != 3) files.add(folder + "/y.npy", npy({0}));
  }
  files.add("d/mean.npy", npy({0}));
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples, &DumpSample::name),
              ElementsAre("sample_2", "sample_3", "sample_10"));
  EXPECT_EQ(tensor(dump, "x", 0).key, tensor(dump, "x", 2).key);
  EXPECT_THAT(values(tensor(dump, "x", 2)), ElementsAre(10));
  EXPECT_THAT(skipped(dump), ElementsAre(HasSubstr("mean.npy: it belongs to none")));
}

TEST_F(PlainDump, TakesTheFoldersOfLayersAsPartsOfNames) {
  files.add("d/conv1/Relu.npy", npy({1}));
  files.add("d/conv2/Relu.npy", npy({2}));
  EXPECT_THAT(names(open()), ElementsAre("conv1/Relu", "conv2/Relu"));
}

TEST_F(PlainDump, RefusesAFolderWithoutTensorsAndAnUnknownSideFile) {
  files.add("d/run.log", "1");
  EXPECT_REFUSED(open(), "d: it holds no tensors, only run.log (it is a log");
  EXPECT_REFUSED(open("e"), "e: no such file or folder");
  files.add("d/x.npy", npy({1}));
  files.add("notes.txt", "hello");
  EXPECT_REFUSED(open("d", {"notes.txt"}), "notes.txt: it holds no map or scales");
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
