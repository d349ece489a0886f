#include "core/graph/weight_matrix.h"

#include "core/graph/operators.h"

namespace quantscope::inline graph {

std::optional<WeightMatrix> WeightMatrix::of(const Node& node, const Shape& weight_shape) {
  const std::optional<size_t> axis = weight_output_axis(node, weight_shape.size());
  if (!axis || element_count(weight_shape) == 0) return std::nullopt;
  WeightMatrix matrix;
  matrix.rows_ = static_cast<size_t>(weight_shape[0]);
  matrix.columns_ = static_cast<size_t>(weight_shape[1]);
  matrix.kernel_ = element_count(std::span(weight_shape).subspan(2));
  matrix.outputs_first_ = *axis == 0;
  if (is_matrix_product(node.op_type))
    return weight_shape.size() == 2 ? std::optional(matrix) : std::nullopt;
  // With the inputs first, the groups share one axis of outputs, which this class cannot describe.
  const auto groups = node.get<int64_t>("group", 1);
  if (groups < 1 || weight_shape[0] % groups != 0 || (groups > 1 && !matrix.outputs_first_))
    return std::nullopt;
  matrix.groups_ = static_cast<size_t>(groups);
  return matrix;
}

}  // namespace quantscope::inline graph
