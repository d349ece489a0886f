// For each pair of weights, with p = a · w1 + b · w2 and uint8 inputs a and b, the exact sum gets
// clamp(p, −32768, 32767) − p added.

#include "core/kernels/saturating_pairs.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace quantscope::kernels {

std::vector<ColumnPair> column_pairs(size_t columns, size_t kernel) {
  const size_t channels = columns / kernel;
  const auto column = [&](size_t at) { return at % channels * kernel + at / channels; };
  std::vector<ColumnPair> pairs;
  for (size_t at = 0; at + 1 < columns; at += 2) pairs.push_back({column(at), column(at + 1)});
  return pairs;
}

SaturatingPairs::SaturatingPairs(const Matrix& weights, std::span<const float> zero_points,
                                 size_t kernel) {
  const std::vector<ColumnPair> pairs = column_pairs(weights.columns, kernel);
  for (size_t row = 0; row < weights.rows; ++row) {
    for (const ColumnPair& pair : pairs) {
      const float first = weights.row(row)[pair.first] + zero_points[row];
      const float second = weights.row(row)[pair.second] + zero_points[row];
      if (std::abs(first + second) > kLargestSafePair) risks_.push_back({row, pair, first, second});
    }
  }
}

void SaturatingPairs::subtract_losses(const Matrix& inputs, float to_unsigned,
                                      std::span<double> product) const {
  for (const Risk risk : risks_) {
    const float* a = inputs.row(risk.columns.first).data();
    const float* b = inputs.row(risk.columns.second).data();
    double* sums = &product[risk.row * inputs.columns];
    for (size_t i = 0; i < inputs.columns; ++i) {
      const auto sum = static_cast<int32_t>((a[i] + to_unsigned) * risk.first +
                                            (b[i] + to_unsigned) * risk.second);
      sums[i] += std::clamp<int32_t>(sum, INT16_MIN, INT16_MAX) - sum;
    }
  }
}

}  // namespace quantscope::kernels
