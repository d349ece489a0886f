#pragma once

#include <optional>

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// Which channels each element of a convolution's or matrix product's weight connects.
class WeightMatrix {
 public:
  /// Nothing for other nodes.
  static std::optional<WeightMatrix> of(const Node& node, const Shape& weight_shape);

  size_t output_axis() const { return outputs_first_ ? 0 : 1; }
  size_t outputs() const { return outputs_first_ ? rows_ : columns_; }
  size_t inputs() const { return outputs_first_ ? columns_ * groups_ : rows_; }
  size_t groups() const { return groups_; }
  /// The elements that connect one input channel with one output channel.
  size_t kernel_size() const { return kernel_; }
  /// Whether an output channel reads one input channel alone.
  bool is_depthwise() const { return outputs_first_ && columns_ == 1; }

  /// Calls `visit(output channel, input channel, offset, count)` for every kernel, in order.
  template <typename Visit>
  void for_each_kernel(Visit visit) const {
    size_t offset = 0;
    for (size_t row = 0; row < rows_; ++row) {
      const size_t first_input = row / (rows_ / groups_) * columns_;
      for (size_t column = 0; column < columns_; ++column, offset += kernel_) {
        visit(outputs_first_ ? row : column, outputs_first_ ? first_input + column : row, offset,
              kernel_);
      }
    }
  }

  /// Each element of a float32 weight times the factors of its two channels. An empty list of
  /// factors stands for ones.
  template <typename Factors>
  Tensor scale(const Tensor& weight, const Factors& per_output, const Factors& per_input) const {
    if (per_output.empty() && per_input.empty()) return weight;
    Tensor result = Tensor::allocate(ElementType::float32, weight.shape());
    const float* from = weight.values<float>().data();
    float* to = result.writable<float>().data();
    for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
      const float factor = (per_output.empty() ? 1.0F : per_output[output]) *
                           (per_input.empty() ? 1.0F : per_input[input]);
      for (size_t i = offset; i < offset + count; ++i) to[i] = from[i] * factor;
    });
    return result;
  }

 private:
  size_t rows_ = 0;
  size_t columns_ = 0;
  size_t kernel_ = 1;
  size_t groups_ = 1;
  bool outputs_first_ = true;
};

}  // namespace quantscope::inline graph
