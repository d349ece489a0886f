#include "core/samples/random/shape_range.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

TEST(ShapeRange, VariesTheLastSizeFastest) {
  EXPECT_THAT(expand_shape_range("a:1~2,4-8; x:0:10~15~4;"),
              ElementsAre("a:1,4;x:0:10", "a:1,4;x:0:14", "a:1,8;x:0:10", "a:1,8;x:0:14",
                          "a:2,4;x:0:10", "a:2,4;x:0:14", "a:2,8;x:0:10", "a:2,8;x:0:14"));
  EXPECT_EQ(expand_shape_range("a:1,3,200~224,224-230").size(), 50);
  EXPECT_THAT(expand_shape_range("1,8-8-4"), ElementsAre("1,8", "1,4"));
}

TEST(ShapeRange, RefusesWhatIsNoRange) {
  for (const char* range : {";", "a:", "a:-1", "a:0", "a:4~2", "a:1~4~0", "a:1~2~3~4", "a:1~2-3",
                            "a:1,,2", "a:x", "a:1~2000000000", "a:1~40,1~40"}) {
    EXPECT_THROW(expand_shape_range(range), InputError) << range;
  }
}

TEST(ShapeRange, NamesFoldersAsMsprobeDoes) {
  EXPECT_EQ(shape_folder_name("a:1,3,200,224;b:2"), "a-1_3_200_224-b-2");
  EXPECT_EQ(shape_folder_name("../in:1"), ".._in-1");
}

}  // namespace
}  // namespace quantscope
