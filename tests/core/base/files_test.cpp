#include "core/base/files.h"

#include <gtest/gtest.h>

namespace quantscope {
namespace {

TEST(Files, ReadSomeStopsAtTheEnd) {
  const auto file = file_in_memory("abcdef");
  EXPECT_EQ(read_all(*file), "abcdef");
  EXPECT_EQ(read_some(*file, 1, 2), "bc");
  EXPECT_EQ(read_some(*file, 4, 100), "ef");
  EXPECT_EQ(read_some(*file, uint64_t{1} << 40, 1), "");
}

TEST(Paths, SplitIntoFolderNameAndExtension) {
  EXPECT_EQ(file_name("a/b/c.txt"), "c.txt");
  EXPECT_EQ(file_name("c.txt"), "c.txt");
  EXPECT_EQ(parent_folder("a/b/c.txt"), "a/b");
  EXPECT_EQ(parent_folder("/c.txt"), "/");
  EXPECT_EQ(parent_folder("c.txt"), "");
  EXPECT_EQ(extension("a/photo.1.JPG"), ".jpg");
  EXPECT_EQ(extension("a.d/photo"), "");
}

TEST(Paths, JoinWithOneSlash) {
  EXPECT_EQ(join_path("a", "b"), "a/b");
  EXPECT_EQ(join_path("a/", "b"), "a/b");
  EXPECT_EQ(join_path("", "b"), "b");
  EXPECT_EQ(join_path("a", "/b"), "/b");
}

}  // namespace
}  // namespace quantscope
