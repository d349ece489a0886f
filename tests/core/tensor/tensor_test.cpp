#include "core/tensor/tensor.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace quantscope {
namespace {

using enum ElementType;

TEST(ElementType, FollowsOnnxNumbering) {
  EXPECT_EQ(name_of(element_type_from_onnx(10)), "float16");
  EXPECT_EQ(name_of(element_type_from_onnx(16)), "bfloat16");
  EXPECT_EQ(name_of(element_type_from_onnx(22)), "int4");
  EXPECT_EQ(element_type_from_onnx(999), undefined);
  EXPECT_EQ(element_type_from_onnx(-1), undefined);
}

TEST(ElementType, KnowsIntegerRanges) {
  EXPECT_EQ(lowest_of(int4), -8);
  EXPECT_EQ(highest_of(int4), 7);
  EXPECT_EQ(lowest_of(uint16), 0);
  EXPECT_EQ(highest_of(uint16), 65535);
}

TEST(Shape, ByteCountRoundsUpAndRefusesTheImpossible) {
  EXPECT_EQ(byte_count(float32, {}), 4);
  EXPECT_EQ(byte_count(int4, Shape{3}), 2);
  EXPECT_EQ(byte_count(int8, Shape{1 << 20, 1 << 20}), uint64_t{1} << 40);
  EXPECT_EQ(byte_count(int8, Shape{2, kDynamic}), std::nullopt);
  EXPECT_EQ(byte_count(int8, Shape{1 << 30, 1 << 30, 1 << 30}), std::nullopt);
}

TEST(Shape, DescribeMarksDynamicSizes) { EXPECT_EQ(describe(Shape{1, kDynamic}), "[1, ?]"); }

TEST(Tensor, ReshapingSharesTheElements) {
  const Tensor tensor = Tensor::of<int32_t>({4}, {1, 2, 3, 4});
  EXPECT_EQ(tensor.reshaped({2, 2}).bytes().data(), tensor.bytes().data());
  EXPECT_THROW(tensor.reshaped({3}), std::logic_error);
}

TEST(Tensor, EqualityComparesTypeShapeAndBits) {
  const Tensor zero = Tensor::zeros(float32, {1});
  EXPECT_EQ(zero, Tensor::of<float>({1}, {0}));
  EXPECT_NE(zero, Tensor::of<float>({1}, {-0.0F}));
  EXPECT_NE(zero, Tensor::zeros(int32, {1}));
  EXPECT_NE(zero, zero.reshaped({}));
}

TEST(Tensor, EqualityIgnoresThePaddingOfPackedTypes) {
  const auto three = [](const char* bytes) {
    return Tensor::from_bytes(ElementType::uint4, {3}, bytes);
  };
  EXPECT_EQ(three("\x21\x03"), three("\x21\xF3"));
  EXPECT_NE(three("\x21\x03"), three("\x21\x0B"));
}

TEST(Tensor, RefusesBytesThatDoNotFit) {
  EXPECT_THROW(Tensor::from_bytes(int16, {2}, "abc"), std::logic_error);
}

}  // namespace
}  // namespace quantscope
