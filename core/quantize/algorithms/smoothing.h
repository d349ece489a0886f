#pragma once

#include <string>
#include <vector>

#include "core/calibrate/features.h"
#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// An encoding holds for all readers of its tensor. So where float nodes read what a product with a
/// float result reads, the products get a copy. Returns each copy's name with the original's.
ByName<std::string> give_products_own_operands(Graph& graph, const std::vector<Layer>& layers);

/// The activations that `smooth` can rescale, in graph order: those that only matrix products among
/// the layers read, each with weights of its own.
std::vector<std::string> smoothable_tensors(const Graph& graph, const std::vector<Layer>& layers);

/// The matrix products whose weights can make up for a factor on each feature of the tensor.
std::vector<LinearLayer> products_reading(const std::string& tensor, const GraphIndex& index);

/// One for each feature of a tensor.
using Divisors = std::vector<float>;

/// Those that lower the noise of the tensor's products most. Empty if none lower it enough.
Divisors smoothing_divisors(const std::string& tensor, const calibrate::Features& seen,
                            const GraphIndex& index, const Scheme& scheme);

struct Smoothed {
  Rescaled source;
  ByName<std::string> operands;  ///< for each smoothed tensor, what its products read now
  std::vector<std::string> norm_constants;  ///< those that took a tensor's divisors
};

/// Divides what the products read of each tensor, and multiplies their weights. The model computes
/// the same. A tensor with no divisors stays as it is.
Smoothed smooth(const Model& model, const ByName<Divisors>& divisors_of);

}  // namespace quantscope::quantize
