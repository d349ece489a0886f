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

struct Smoothed {
  Rescaled source;
  std::vector<std::string> tensors;  ///< what the products read now, in graph order
};

/// Narrows the widest features of each observed tensor, and widens the weights that read them, as
/// far as that lowers the noise of the products. The model computes the same.
Smoothed smooth(const Model& model, const std::vector<std::string>& tensors,
                const ByName<calibrate::Features>& features, const Scheme& scheme);

}  // namespace quantscope::quantize
