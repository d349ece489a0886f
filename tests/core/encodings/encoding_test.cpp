#include "core/encodings/encoding.h"

#include <gmock/gmock.h>

#include "core/tensor/convert.h"

namespace quantscope {
namespace {

using testing::ElementsAre;

/// Expects the codes to stand for the values, and the values to lead back to the codes.
void expect_stand_for(const Tensor& codes, const Encoding& encoding,
                      const std::vector<float>& values) {
  const Tensor dequantized = dequantize(codes, encoding);
  EXPECT_EQ(dequantized.shape(), codes.shape());
  EXPECT_EQ(to_vector<float>(dequantized), values);
  EXPECT_EQ(to_vector<float>(to_code_units(Tensor::of(codes.shape(), values), encoding)),
            to_vector<float>(codes));
}

Tensor fives(const Shape& shape) {
  return Tensor::of(shape, std::vector<int8_t>(element_count(shape), 5));
}

TEST(Encoding, PerTensorSuitsAnyShapeAndWidth) {
  const Encoding encoding{.scales = {0.5}, .zero_points = {10}};
  expect_stand_for(Tensor::of<uint8_t>({3}, {0, 10, 255}), encoding, {-5, 0, 122.5});
  expect_stand_for(Tensor::of<int8_t>({}, {-128}), encoding, {-69});
  expect_stand_for(Tensor::of<uint16_t>({1, 1}, {65535}), encoding, {32762.5});
  expect_stand_for(Tensor::of<int32_t>({1}, {-1000000}), encoding, {-500005});
}

TEST(Encoding, PerAxisTakesTheEntryOfEachIndex) {
  const auto along = [](int64_t axis) {
    return Encoding{.scales = {1, 10}, .zero_points = {0, 3}, .axis = axis};
  };
  expect_stand_for(fives({2, 2, 2}), along(0), {5, 5, 5, 5, 20, 20, 20, 20});
  expect_stand_for(fives({2, 2, 2}), along(1), {5, 5, 20, 20, 5, 5, 20, 20});
  expect_stand_for(fives({2, 2, 2}), along(-1), {5, 20, 5, 20, 5, 20, 5, 20});
}

TEST(Encoding, InBlocksEndsEachRowWithAShortBlock) {
  const auto along = [](int64_t axis) {
    return Encoding{
        .scales = {1, 2, 4, 8}, .zero_points = {0, 0, 0, 1}, .axis = axis, .block_size = 2};
  };
  expect_stand_for(fives({2, 3}), along(1), {5, 5, 10, 20, 20, 32});
  expect_stand_for(fives({3, 2}), along(0), {5, 10, 5, 10, 20, 32});
}

TEST(Encoding, UnpacksFourBitCodesLowBitsFirst) {
  const Encoding encoding{.scales = {2}, .zero_points = {1}};
  expect_stand_for(Tensor::from_bytes(ElementType::int4, {3}, "\xf7\x08"), encoding, {12, -4, -18});
  expect_stand_for(Tensor::from_bytes(ElementType::uint4, {3}, "\xf7\x08"), encoding, {12, 28, 14});
}

TEST(Encoding, GivesCodeUnitsNeitherRoundedNorSaturated) {
  const Tensor units =
      to_code_units(Tensor::of<float>({2}, {1, -4000}), {.scales = {4}, .zero_points = {3}});
  EXPECT_THAT(to_vector<float>(units), ElementsAre(3.25, -997));
}

TEST(Encoding, FitsOnlyAShapeWithAnEntryForEachScale) {
  const Encoding per_axis{.scales = {1, 1}, .zero_points = {0, 0}, .axis = 1};
  EXPECT_TRUE(per_axis.fits(Shape{5, 2}));
  EXPECT_FALSE(per_axis.fits(Shape{2, 5}));
  EXPECT_FALSE(per_axis.fits(Shape{2}));
  EXPECT_THROW(dequantize(fives({2, 5}), per_axis), std::logic_error);

  const Encoding blocks{.scales = {1, 1}, .zero_points = {0, 0}, .axis = 0, .block_size = 4};
  EXPECT_TRUE(blocks.fits(Shape{8}));
  EXPECT_FALSE(blocks.fits(Shape{9}));
  EXPECT_FALSE((Encoding{.scales = {1}}).fits(Shape{1}));
}

}  // namespace
}  // namespace quantscope
