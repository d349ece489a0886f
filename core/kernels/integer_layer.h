#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/graph/graph_index.h"
#include "core/stats/figures.h"

namespace quantscope::kernels {

/// What a DequantizeLinear reads.
struct Operand {
  std::string name;
  Encoding encoding;
  std::optional<Tensor> constant;

  double scale(size_t channel = 0) const {
    return encoding.scales[encoding.per_tensor() ? 0 : channel];
  }
  int32_t zero_point(size_t channel = 0) const {
    return static_cast<int32_t>(encoding.zero_points[encoding.per_tensor() ? 0 : channel]);
  }
  /// The furthest that a code can be from its zero point.
  double reach() const;
};

/// A stretch of a Q/DQ graph that leads from codes to codes: one node, with the bias and the
/// activation that follow it.
struct IntegerLayer {
  Node node;
  std::vector<Operand> operands;  ///< without the bias
  /// In its own steps, which are 1 if it is a float.
  std::vector<double> bias;
  std::vector<double> bias_scales;
  float negative_slope = 1;
  Range clamp;
  Encoding result;  ///< of the type float32, and without scales, if it stays in float

  /// Whether an operand has 16 bits.
  bool is_wide() const;
};

/// The layer that ends in this QuantizeLinear, if all of its operands are codes.
std::optional<IntegerLayer> layer_before(const Node& quantizer, const GraphIndex& index,
                                         const ByName<Encoding>& encodings);

/// A matrix product of codes whose result stays in float, as a runtime may fuse it. An Add that
/// follows is no part of it.
std::optional<IntegerLayer> product_in_float(const Node& product, const GraphIndex& index,
                                             const ByName<Encoding>& encodings);

}  // namespace quantscope::kernels
