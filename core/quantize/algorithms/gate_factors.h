#pragma once

#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// The inputs of the gated activations that follow a layer with weights.
std::vector<std::string> gated_tensors(const Graph& graph, const std::vector<Layer>& layers);

/// The few of them whose uneven channels cause most of the noise.
std::vector<std::string> gated_tensors_worth_factors(const Graph& graph, const QuantLayout& layout,
                                                     const calibrate::Statistics& statistics);

struct WithGateFactors {
  Model model;
  ByName<std::string> copies;  ///< each new tensor that needs codes, with the one that it equals
  NameSet in_float;            ///< the tensors between two factors
};

/// Gives those tensors' activations factors of 1, so that `equalize` reaches through them. The
/// model computes the same.
WithGateFactors add_gate_factors(const Model& model, const std::vector<std::string>& tensors);

}  // namespace quantscope::quantize
