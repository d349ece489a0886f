#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

// Families of ONNX operators, by what they do to values.

namespace quantscope::inline graph {

inline bool is_one_of(std::string_view op_type, std::initializer_list<std::string_view> family) {
  return std::ranges::find(family, op_type) != family.end();
}

/// Keeps the elements and their order.
inline bool reshapes(std::string_view op_type) {
  return is_one_of(op_type, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Dropout", "Identity"});
}

/// Each element of its output is one of its first input's, so it works on codes as on numbers.
inline bool moves_elements(std::string_view op_type) {
  return reshapes(op_type) ||
         is_one_of(op_type, {"Transpose", "Slice", "Split", "Concat", "Gather", "GatherElements",
                             "GatherND", "Expand", "Tile", "Pad", "DepthToSpace", "SpaceToDepth",
                             "MaxPool", "NhwcMaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin",
                             "Resize", "Upsample"});
}

/// An activation that a quantizer's own limits can stand in for.
inline bool clamps(std::string_view op_type) { return is_one_of(op_type, {"Relu", "Clip"}); }

/// A convolution or a matrix product.
inline bool multiplies_matrices(std::string_view op_type) {
  return is_one_of(op_type, {"Conv", "ConvTranspose", "Gemm", "MatMul"});
}

inline bool pools(std::string_view op_type) {
  return is_one_of(op_type, {"MaxPool", "GlobalMaxPool", "AveragePool", "GlobalAveragePool"});
}

/// The shape of its output depends on its input's values.
inline bool filters(std::string_view op_type) {
  return is_one_of(op_type, {"NonMaxSuppression", "NonZero", "Unique", "Compress"});
}

inline bool is_random(std::string_view op_type) {
  return op_type.starts_with("Random") || is_one_of(op_type, {"Bernoulli", "Multinomial"});
}

}  // namespace quantscope::inline graph
