#include "core/jobs/intake/find_dumps.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/io/archives/zip.h"
#include "core/tensor/npy.h"
#include "tests/support/memory_files.h"

namespace quantscope::jobs {
namespace {

std::string zeros(int64_t count) { return write_npy(Tensor::zeros(ElementType::float32, {count})); }

TEST(FindDumps, AFolderWithAnArchiveAndAnInputIsOneDump) {
  MemoryFiles files;
  files.add("model.onnx", "");
  files.add("board/input.npy", zeros(3));
  files.add("board/layers.zip",
            write_zip({{"layers/a.npy", zeros(4)}, {"layers/b.npy", zeros(5)}}));
  const std::vector<std::string> paths = {"model.onnx", "board/input.npy", "board/layers.zip"};

  const std::vector<FoundDump> dumps = find_dumps(files, paths);
  ASSERT_EQ(dumps.size(), 1);
  EXPECT_EQ(dumps[0].path, "board");
  EXPECT_EQ(dumps[0].description, "npy files, 3 tensors");
  EXPECT_THAT(dumps[0].files, testing::ElementsAre("board/input.npy", "board/layers.zip"));
}

}  // namespace
}  // namespace quantscope::jobs
