#pragma once

#include <span>
#include <vector>

#include "core/kernels/integer_layer.h"
#include "core/kernels/rescaler.h"

namespace quantscope::kernels {

/// The way from one channel's accumulator to its codes.
struct OutputStage {
  /// For an accumulator in steps of `step`.
  OutputStage(const IntegerLayer& layer, const Arithmetic& arithmetic, double step);

  /// Writes a code for each sum, from `offset` on.
  void write(std::span<const double> sums, Tensor& codes, size_t offset) const;

  double bias = 0;
  int64_t lost_bits = 0;  ///< of 64, which the accumulator lacks
  bool is_float = false;
  // With a float multiplier.
  double ratio = 1;
  double before_rounding = 0;
  // With a whole one. A LeakyRelu multiplies by one factor or the other first.
  Rescaler rescaler;
  int64_t positive_factor = 1;
  int64_t negative_factor = 1;

  int32_t zero_point = 0;
  int32_t lowest = 0;
  int32_t highest = 0;
};

/// For each output channel of a convolution or a matrix product. Empty if the bias or the weights'
/// scales are not one for each.
std::vector<OutputStage> product_stages(const IntegerLayer& layer, const Arithmetic& arithmetic,
                                        size_t channels);

}  // namespace quantscope::kernels
