#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/alignment.h"
#include "core/align/channel_factors.h"

namespace quantscope {

/// A weight of each side, and how the candidate's lies against the reference's.
struct WeightPair {
  std::string reference_name;
  std::string candidate_name;
  Weight reference;
  Weight candidate;
  bool transposed = false;  ///< in its last two axes

  /// A tensor shaped like the one side's weight, shaped like the other's.
  Tensor as_reference(const Tensor& like_candidate) const;
  Tensor as_candidate(const Tensor& like_reference) const;
};

/// The trained weights of the reference's layers in a pair, in the order of their operands.
std::vector<std::string> trained_weights(const ProbedModel& model, std::span<const size_t> layers);

/// Nothing if either cannot be read, or their shapes do not correspond.
std::optional<WeightPair> pair_weights(const ProbedModel& reference, const ProbedModel& candidate,
                                       const LayerPair& layers, size_t index);

/// Which channels each element of a convolution's or matrix product's weight connects.
class WeightMatrix {
 public:
  /// Nothing for other layers.
  static std::optional<WeightMatrix> of(const Layer& layer, const Shape& weight_shape);

  size_t output_axis() const { return outputs_first_ ? 0 : 1; }
  size_t outputs() const { return outputs_first_ ? rows_ : columns_; }
  size_t inputs() const { return outputs_first_ ? columns_ * groups_ : rows_; }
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

  /// Each element times the factors of its two channels.
  Tensor scale(const Tensor& weight, const Factors& per_output, const Factors& per_input) const;

 private:
  size_t rows_ = 0;
  size_t columns_ = 0;
  size_t kernel_ = 1;
  size_t groups_ = 1;
  bool outputs_first_ = true;
};

}  // namespace quantscope
