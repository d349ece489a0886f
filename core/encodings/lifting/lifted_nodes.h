#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/encodings/lifting/quantized_operators.h"

namespace quantscope::inline encodings {

/// What one node of a quantized model stands for.
struct LiftedNode {
  enum class Kind : uint8_t {
    plain,      ///< it does the same to numbers as to codes, or sees no codes
    quantizer,  ///< it converts between numbers and codes
    quantized_operator,
    helper,  ///< a part of a quantized operator, such as the Cast after a MatMulInteger
  };
  Kind kind = Kind::plain;
  std::optional<QuantizedOperator> quantized;
  /// Float operators and encodings cannot reproduce what it computes, so it has to run as it is.
  bool is_opaque = false;
};

/// One for each node of the graph. `codes` has the encoding of every tensor that holds codes.
std::vector<LiftedNode> lift_nodes(const GraphIndex& index, const ByName<Encoding>& codes);

}  // namespace quantscope::inline encodings
