#include "tests/core/dumps/dump_fixture.h"

namespace quantscope::dumps::dump_fixture {
namespace {

using RunFolders = DumpTest;

TEST_F(RunFolders, AreSamplesThoughEachIsAVendorsWholeDump) {
  files.add("d/sample_10/dump_data/onnx/conv.0.1700000000000001.npy", npy({10}));
  files.add("d/sample_2/dump_data/onnx/conv.0.1700000000000002.npy", npy({2}));
  files.add("d/sample_2/dump_data/onnx/relu.0.1700000000000003.npy", "cut");
  files.add("d/stray.npy", npy({0}));

  const Dump dump = open();
  EXPECT_EQ(dump.format, "msprobe ONNX dump");
  ASSERT_THAT(each(dump.samples, &DumpSample::name), ElementsAre("sample_2", "sample_10"));
  EXPECT_EQ(tensor(dump, "conv", 0).key, tensor(dump, "conv", 1).key);
  EXPECT_EQ(tensor(dump, "conv", 1).path, "sample_10/dump_data/onnx/conv.0.1700000000000001.npy");
  EXPECT_THAT(values(tensor(dump, "conv", 1)), ElementsAre(10));
  EXPECT_THAT(skipped(dump),
              ElementsAre(HasSubstr("sample_2/dump_data/onnx/relu"), HasSubstr("stray.npy")));
}

}  // namespace
}  // namespace quantscope::dumps::dump_fixture
