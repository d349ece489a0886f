#include "core/graph/operators.h"

#include <gmock/gmock.h>

#include "core/graph/graph.h"

namespace quantscope {
namespace {

// The expected values are from ONNX's specification of each operator.

TEST(Operators, KnowWhereAWeightHasItsOutputs) {
  EXPECT_EQ(weight_output_axis({.op_type = "Conv"}, 4), 0);
  EXPECT_EQ(weight_output_axis({.op_type = "ConvTranspose"}, 4), 1);
  EXPECT_EQ(weight_output_axis({.op_type = "MatMul"}, 3), 2);
  EXPECT_EQ(weight_output_axis({.op_type = "Gemm"}, 2), 1);
  EXPECT_EQ(weight_output_axis({.op_type = "Gemm", .attributes = {{"transB", int64_t{1}}}}, 2), 0);
  EXPECT_EQ(weight_output_axis({.op_type = "MatMul"}, 1), std::nullopt);
  EXPECT_EQ(weight_output_axis({.op_type = "Mul"}, 2), std::nullopt);
}

TEST(Operators, SeparateValuesFromSettings) {
  const std::vector<std::string> three = {"a", "b", "c"};
  EXPECT_EQ(coded_operand_count({.op_type = "Conv", .inputs = three}), 2);
  EXPECT_EQ(coded_operand_count({.op_type = "Concat", .inputs = three}), 3);
  EXPECT_EQ(coded_operand_count({.op_type = "Clip", .inputs = three}), 1);
  EXPECT_TRUE(is_trained_operand("Gather", 0));
  EXPECT_FALSE(is_trained_operand("Gather", 1));
  EXPECT_FALSE(is_trained_operand("Resize", 2));
}

TEST(Operators, OfOtherDomainsGoByTheirNames) {
  EXPECT_EQ(channel_order("ConvInteger"), ChannelOrder::first);
  EXPECT_EQ(channel_order("NhwcAveragePool"), ChannelOrder::last);
  EXPECT_EQ(channel_order("SkipLayerNormalization"), ChannelOrder::last);
  EXPECT_EQ(channel_order("Unknown"), ChannelOrder::as_input);
  EXPECT_FALSE(multiplies_matrices("ConvInteger"));
}

}  // namespace
}  // namespace quantscope
