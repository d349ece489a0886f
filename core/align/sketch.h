#pragma once

#include <optional>
#include <vector>

#include "core/tensor/tensor.h"

namespace quantscope::align {

/// A few elements of a tensor, enough to recognize it by. Sketches decide which tensors are
/// compared; no reported figure comes from one.
struct Sketch {
  Sketch() = default;
  /// Of the tensor as `transpose` would give it, if there is an order of axes.
  explicit Sketch(const Tensor& tensor, std::span<const int64_t> order = {});

  size_t elements = 0;        ///< of the whole tensor
  std::vector<float> values;  ///< from the same places in tensors of one size; 0 for non-finite

  bool varies() const;
};

/// 1 for equal values, about 0 for unrelated ones and for tensors of different sizes.
double likeness(const Sketch& a, const Sketch& b);

/// The correlation of their signs, which survives any rescaling of channels. Nothing if too few
/// elements have a sign for chance to be ruled out.
std::optional<double> sign_correlation(const Sketch& a, const Sketch& b);

}  // namespace quantscope::align
