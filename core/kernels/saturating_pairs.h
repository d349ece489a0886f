// Without VNNI, x86 multiplies uint8 inputs by int8 weights two at a time, and clamps the sum of
// the two to 16 bits. Few pairs of weights are large enough for that, so the exact product is
// corrected.

#pragma once

#include <span>
#include <vector>

#include "core/kernels/exact_product.h"

namespace quantscope::kernels {

/// Up to this sum of two weights, no input saturates.
inline constexpr float kLargestSafePair = 128;

/// Two weights of a row, by their columns.
struct ColumnPair {
  size_t first;
  size_t second;
};

/// The pairs of a row that holds `kernel` weights for each input channel in turn. The instruction
/// has them in the other order: all channels for each element of the kernel.
std::vector<ColumnPair> column_pairs(size_t columns, size_t kernel);

class SaturatingPairs {
 public:
  SaturatingPairs() = default;
  /// `zero_points` turn each row into the weights' own codes.
  SaturatingPairs(const Matrix& weights, std::span<const float> zero_points, size_t kernel);

  /// Takes what saturation loses off weights · inputs. `to_unsigned` turns an input into uint8.
  void subtract_losses(const Matrix& inputs, float to_unsigned, std::span<double> product) const;

 private:
  struct Risk {
    size_t row;
    ColumnPair columns;
    float first;
    float second;
  };

  std::vector<Risk> risks_;
};

}  // namespace quantscope::kernels
