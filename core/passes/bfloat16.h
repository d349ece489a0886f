#pragma once

#include "core/graph/constants.h"

// Quark rounds to bfloat16 with quantizers of its own. They hold no integer codes, and so have no
// place in a table of encodings.

namespace quantscope::passes {

inline constexpr std::string_view kQuarkDomain = "com.amd.quark";
/// The first in which Cast has bfloat16.
inline constexpr int64_t kBfloat16Opset = 13;

/// The zero point of such a Q or DQ. Nothing for any other node.
inline std::optional<Tensor> bfloat16_zero_point(const Node& node, const GraphIndex& index) {
  if (node.op_type != "ExtendedQuantizeLinear" && node.op_type != "ExtendedDequantizeLinear")
    return std::nullopt;
  const std::optional<Tensor> zero_point = constant_value(index, node.input(2));
  return zero_point && zero_point->type() == ElementType::bfloat16 ? zero_point : std::nullopt;
}

inline bool casts_to(ElementType type, const Node& node) {
  return node.is("Cast") && node.get<int64_t>("to", 0) == static_cast<int64_t>(type);
}

inline ByName<Attribute> cast_attributes(ElementType to) {
  return {{"to", static_cast<int64_t>(to)}};
}

}  // namespace quantscope::passes
