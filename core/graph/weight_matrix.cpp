#include "core/graph/weight_matrix.h"

#include "core/graph/operators.h"

namespace quantscope::inline graph {

std::optional<WeightMatrix> WeightMatrix::of(const Node& node, const Shape& weight_shape) {
  if (weight_shape.size() < 2 || element_count(weight_shape) == 0) return std::nullopt;
  WeightMatrix matrix;
  matrix.rows_ = static_cast<size_t>(weight_shape[0]);
  matrix.columns_ = static_cast<size_t>(weight_shape[1]);
  matrix.kernel_ = element_count(std::span(weight_shape).subspan(2));
  const auto groups = node.get<int64_t>("group", 1);
  if (node.op_type == "Conv" && groups > 0 && weight_shape[0] % groups == 0) {
    matrix.groups_ = static_cast<size_t>(groups);
  } else if (node.op_type == "ConvTranspose" && groups == 1) {
    matrix.outputs_first_ = false;
  } else if (is_one_of(node.op_type, {"MatMul", "Gemm"}) && weight_shape.size() == 2) {
    matrix.outputs_first_ = node.get<int64_t>("transB", 0) != 0;
  } else {
    return std::nullopt;
  }
  return matrix;
}

}  // namespace quantscope::inline graph
