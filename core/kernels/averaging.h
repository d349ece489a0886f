#pragma once

#include "core/kernels/output_stage.h"

namespace quantscope::kernels {

/// The fraction by which a DPU or TIDL multiplies the sum over `count` elements of a pool's window.
Fraction mean_fraction(Averaging averaging, const Node& pool, int64_t count, bool is_wide);

/// Turns sums over windows of so many elements into the codes of their means.
class Mean {
 public:
  /// `pool` has a kernel_shape, whatever its operator.
  Mean(const IntegerLayer& layer, const Node& pool, const Arithmetic& arithmetic, int64_t count);

  /// Changes the sums.
  void write(std::span<double> sums, Tensor& codes, size_t offset) const;

 private:
  OutputStage stage_;
  double factor_ = 1;
  double divisor_ = 0;  ///< if the codes themselves are divided
  double zero_point_;
};

}  // namespace quantscope::kernels
