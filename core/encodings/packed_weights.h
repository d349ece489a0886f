// ONNX Runtime's operators that hold their weights in a layout of their own: MatMulNBits,
// MatMulBnb4 and GatherBlockQuantized.

#pragma once

#include <optional>

#include "core/encodings/encoding.h"
#include "core/graph/graph_index.h"

namespace quantscope::inline encodings {

/// Codes in the shape that the float operator takes.
struct CodedWeight {
  Tensor codes;
  Encoding encoding;
};

/// The name of a node's packed weight. Empty for other operators.
const std::string& packed_weight_of(const Node& node);

/// Nothing if an operand is not constant, or does not fit the node's attributes.
std::optional<CodedWeight> unpack_weight(const Node& node, const GraphIndex& index);

struct PackedWeight {
  Node node;  ///< without operands and results
  /// In the operator's order, with no value for one that is not a part of the weight.
  std::vector<std::optional<Tensor>> operands;
};

/// For the weight of a MatMul or a Gather, whose encoding has blocks and a packing.
PackedWeight pack_weight(const Node& reader, const CodedWeight& weight);

}  // namespace quantscope::inline encodings
