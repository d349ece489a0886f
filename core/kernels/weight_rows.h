#pragma once

#include "core/kernels/arithmetic.h"
#include "core/kernels/integer_layer.h"
#include "core/kernels/saturating_pairs.h"

namespace quantscope::kernels {

/// Some output channels' weights, ready to multiply inputs as the chip does.
class WeightRows {
 public:
  /// Where each row's codes are among those of a product's second operand.
  struct Layout {
    size_t first_channel = 0;
    size_t rows = 0;
    size_t columns = 0;
    size_t offset = 0;
    size_t row_step = 0;
    size_t column_step = 1;
    size_t kernel = 1;  ///< consecutive columns that belong to one input channel
  };

  WeightRows(const IntegerLayer& layer, const Arithmetic& arithmetic, const Tensor& codes,
             const Layout& layout);

  size_t rows() const { return weights_.rows; }
  size_t columns() const { return weights_.columns; }
  /// Each column of `inputs` is one patch of the first operand, less its zero point.
  void multiply(const Matrix& inputs, std::vector<double>& sums) const;

 private:
  Matrix weights_;
  SaturatingPairs pairs_;
  float to_unsigned_ = 0;
};

/// Whether a constant weight has one scale, or one for each index along that axis.
bool is_scaled_along(const Operand& weight, size_t axis);

}  // namespace quantscope::kernels
