#include "tests/core/dumps/dump_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

class Rknn : public DumpTest {
 protected:
  Rknn() {
    files.add("d/map_name_to_file.txt",
              "layer_name   file_name\r\n-------\r\nx            x.txt  \r\n"
              "x_int8       x_int8.txt\r\n/b c;d:0     _b c_d_0.txt\r\na            a.txt\r\n");
    files.add("d/error_analysis.txt",
              "# old\n\nlayer_name  quant_error\n-----\nx  1.0\nx_int8  1.0\n");
    for (const std::string stem : {"x", "x_int8", "_b c_d_0", "a"}) {
      files.add("d/golden/" + stem + ".txt", "1.000000\n");
      files.add("d/simulator/" + stem + ".txt", "2.000000\n");
    }
  }
};

TEST_F(Rknn, TakesTheRunNearestToTheChipAndTheInputFromGolden) {
  EXPECT_THAT(names(open()), ElementsAre("x", "x_int8", "/b c;d:0", "a"));
  EXPECT_THAT(values(tensor(open(), "a")), ElementsAre(2));
  EXPECT_THAT(values(tensor(open("d/golden"), "/b c;d:0")), ElementsAre(1));

  files.add("d/runtime/a.txt", "3.000000\n");
  const Dump dump = open();
  EXPECT_THAT(each(dump.samples[0].tensors, &DumpTensor::path),
              ElementsAre("golden/x.txt", "runtime/a.txt"));
  EXPECT_EQ(tensor(dump, "x").role, DumpRole::graph_input);
  EXPECT_THAT(dump.notes,
              Contains(HasSubstr("runtime was read; to read another, name it: golden, simulator")));
  EXPECT_THAT(skipped(dump), IsEmpty());
}

TEST_F(Rknn, TheTextStandsInForADamagedArray) {
  files.add("d/simulator/npy/x.npy", npy({2.5}));
  files.add("d/simulator/npy/a.npy", npy({2.5}).substr(0, 20));
  files.add("d/simulator/x_int8.txt", "");
  const Dump dump = open();
  EXPECT_THAT(values(tensor(dump, "x")), ElementsAre(2.5));
  EXPECT_THAT(values(tensor(dump, "a")), ElementsAre(2));
  EXPECT_THAT(skipped(dump), ElementsAre("simulator/x_int8.txt: it holds no numbers",
                                         HasSubstr("a.npy: the array is damaged")));
}

TEST_F(Rknn, AnUnrelatedFolderBesideTheMapStaysPlain) {
  files.add("d/mine/y.npy", npy({1}));
  EXPECT_EQ(open("d/mine").format, "npy file");
  EXPECT_REFUSED(open("d/mine", {"d/map_name_to_file.txt"}), "it holds no map or scales that go");
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
