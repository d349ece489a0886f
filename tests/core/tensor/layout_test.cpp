#include "core/tensor/layout.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/tensor/convert.h"

namespace quantscope {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::Pair;
using enum ElementType;

TEST(Transpose, MovesElementsOfEveryWidth) {
  const Tensor chw = Tensor::of<float>({2, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const Tensor hwc = Tensor::of<float>({2, 3, 2}, {0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11});
  for (const ElementType type : {uint8, float16, float32, int64}) {
    EXPECT_EQ(transpose(convert(chw, type), Shape{1, 2, 0}), convert(hwc, type));
  }
}

TEST(Transpose, KeepsScalarsAndEmptyTensors) {
  EXPECT_EQ(transpose(Tensor::of<float>({}, {3}), {}), Tensor::of<float>({}, {3}));
  EXPECT_EQ(transpose(Tensor::zeros(int8, {0, 2}), Shape{1, 0}), Tensor::zeros(int8, {2, 0}));
}

TEST(ChannelLayout, SplitsAShapeAroundAnAxis) {
  EXPECT_THAT(ChannelLayout::around(Shape{2, 3, 4, 5}, 1), FieldsAre(2, 3, 20));
  EXPECT_THAT(ChannelLayout::around(Shape{2, 3}, std::nullopt), FieldsAre(1, 1, 6));
}

TEST(ChannelLayout, VisitsRunsInStorageOrder) {
  std::vector<std::pair<size_t, size_t>> runs;
  ChannelLayout{2, 2, 5}.for_each_run(
      [&](size_t channel, size_t offset) { runs.emplace_back(channel, offset); });
  EXPECT_THAT(runs, ElementsAre(Pair(0, 0), Pair(1, 5), Pair(0, 10), Pair(1, 15)));
}

}  // namespace
}  // namespace quantscope
