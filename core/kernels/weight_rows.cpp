#include "core/kernels/weight_rows.h"

#include "core/kernels/codes.h"

namespace quantscope::kernels {

WeightRows::WeightRows(const IntegerLayer& layer, const Arithmetic& arithmetic, const Tensor& codes,
                       const Layout& layout) {
  const Operand& input = layer.operands[0];
  const Operand& weight = layer.operands[1];
  weights_.resize(layout.rows, layout.columns);
  weights_.largest = weight.reach();
  std::vector<float> zero_points;
  for (size_t row = 0; row < layout.rows; ++row) {
    const int32_t zero_point = weight.zero_point(layout.first_channel + row);
    center(codes, layout.offset + row * layout.row_step, layout.column_step, zero_point,
           weights_.row(row));
    zero_points.push_back(static_cast<float>(zero_point));
  }
  to_unsigned_ = static_cast<float>(input.zero_point() - lowest_of(input.encoding.type));
  if (arithmetic.saturates_pairs && weight.constant && codes.type() == ElementType::int8 &&
      !layer.is_wide()) {
    pairs_ = SaturatingPairs(weights_, zero_points, layout.kernel);
  }
}

void WeightRows::multiply(const Matrix& inputs, std::vector<double>& sums) const {
  multiply_exactly(weights_, inputs, sums);
  pairs_.subtract_losses(inputs, to_unsigned_, sums);
}

bool is_scaled_along(const Operand& weight, size_t axis) {
  const Shape& shape = weight.constant.value().shape();
  return weight.encoding.per_tensor() ||
         (weight.encoding.fits(shape) && resolve_axis(weight.encoding.axis, shape.size()) == axis);
}

}  // namespace quantscope::kernels
