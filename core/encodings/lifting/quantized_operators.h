#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph_index.h"

// The operators that compute on codes, each described as the float operator that it stands for.

namespace quantscope::inline encodings {

/// A tensor, with the names of the scale and zero point under which an operator uses it.
struct CodedOperand {
  std::string tensor;
  std::string scale;  ///< empty if the tensor holds plain numbers
  std::string zero_point;
  int64_t axis = -1;
  int64_t block_size = 0;
  /// A bias has the product of two scales, and this is the other.
  std::string second_scale;
  float factor = 1;  ///< of the scale
  /// An LSTM's weight, whose scales have the directions as their first axis.
  bool by_direction = false;
};

struct QuantizedOperator {
  /// With the name and attributes of the original, reading and writing the operands' tensors.
  Node float_node;
  std::vector<CodedOperand> coded;
  /// Further nodes that it stands for, such as the Cast and Mul after a MatMulInteger.
  std::vector<const Node*> helpers;
  /// It multiplies its weights' codes by dynamic codes of its input, or has no static ones at all.
  bool is_dynamic = false;
};

/// Nothing for a float operator, a QuantizeLinear or a DequantizeLinear.
std::optional<QuantizedOperator> as_quantized_operator(const Node& node, const GraphIndex& index);

/// Whether a dynamic operator is given codes, and does not find them itself.
bool reads_dynamic_codes(const Node& node);

/// Whether it is a DequantizeLinear of the three results of one DynamicQuantizeLinear.
bool decodes_dynamic_codes(const Node& node, const GraphIndex& index);

/// QuantizeLinear and its kin from other domains.
bool quantizes(const Node& node);
bool dequantizes(const Node& node);
/// The codes of a standard QuantizeLinear or DequantizeLinear.
std::optional<CodedOperand> codes_of(const Node& node);

}  // namespace quantscope::inline encodings
