// What ONNX operators do to values. All of it comes from the table in operators.cpp.

#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace quantscope::inline graph {

struct Node;

inline bool is_one_of(std::string_view op_type, std::initializer_list<std::string_view> family) {
  return std::ranges::find(family, op_type) != family.end();
}

/// Keeps the elements and their order.
bool reshapes(std::string_view op_type);
/// Keeps all elements, in any order.
bool rearranges(std::string_view op_type);
/// Each element of its output is one of its first input's, so it works on codes as on numbers.
bool moves_elements(std::string_view op_type);
/// An activation that a quantizer's own limits can replace.
bool clamps(std::string_view op_type);
bool pools(std::string_view op_type);
/// The shape of its output depends on its input's values.
bool filters(std::string_view op_type);
/// From this operand on, its operands give the shape of its output. Nothing if none does.
std::optional<size_t> first_size_operand(std::string_view op_type);
bool is_random(std::string_view op_type);
/// Its result is a weighted sum of its inputs, plus a bias.
bool is_linear(std::string_view op_type);

bool is_convolution(std::string_view op_type);
bool is_matrix_product(std::string_view op_type);
/// A convolution or a matrix product. Its weights are its second operand.
bool multiplies_matrices(std::string_view op_type);
/// Whether such a product may have its bias as a third operand.
bool has_bias_operand(std::string_view op_type);
/// The axis of a product's weight that counts output channels. Nothing for another node, or for a
/// weight with fewer than two axes.
std::optional<size_t> weight_output_axis(const Node& node, size_t weight_rank);

/// Whether a constant in this place is a trained parameter, unlike the scales of a Resize.
bool is_trained_operand(std::string_view op_type, size_t operand);
/// How many of the node's first operands an integer kernel takes as codes. The bias is not counted.
size_t coded_operand_count(const Node& node);

/// Where an operator's result has its channels.
enum class ChannelOrder : uint8_t { as_input, first, last };
ChannelOrder channel_order(std::string_view op_type);

/// One name for the operators that converters exchange for each other: "MatMul" for "Gemm".
std::string_view canonical_operator(std::string_view op_type);

}  // namespace quantscope::inline graph
