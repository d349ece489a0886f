#include "core/samples/images/picture.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace quantscope {
namespace {

using testing::ElementsAre;

/// Its channels are −1, 1 and −0.6 throughout.
Tensor plain_image(const Shape& shape, size_t run) {
  std::vector<float> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = std::array{-1.0F, 1.0F, -0.6F}[i / run % 3];
  return Tensor::of<float>(shape, values);
}

std::vector<uint8_t> last_pixel(const std::optional<Picture>& picture) {
  return {picture.value().rgb.end() - 3, picture.value().rgb.end()};
}

TEST(Picture, SpansTheValuesWhereverTheChannelsLie) {
  EXPECT_THAT(last_pixel(picture_of(plain_image({1, 3, 5, 8}, 40), 80)),
              ElementsAre(0, 255, testing::AnyOf(50, 51)));
  EXPECT_THAT(last_pixel(picture_of(plain_image({1, 5, 8, 3}, 1), 80, /*is_bgr=*/true)),
              ElementsAre(testing::AnyOf(50, 51), 255, 0));
}

TEST(Picture, ShrinksInProportion) {
  const Picture picture = picture_of(plain_image({1, 3, 20, 40}, 800), 10).value();
  EXPECT_EQ(std::pair(picture.width, picture.height), (std::pair<size_t, size_t>(10, 5)));
  EXPECT_EQ(picture.rgb.size(), 150);
}

TEST(Picture, OtherTensorsHaveNone) {
  for (const Shape& shape : {Shape{1, 128}, Shape{1, 64, 8, 8}, Shape{1, 3, 1, 1}}) {
    EXPECT_FALSE(picture_of(plain_image(shape, 1), 80)) << describe(shape);
  }
}

}  // namespace
}  // namespace quantscope
