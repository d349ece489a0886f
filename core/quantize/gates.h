// SiLU, HardSwish and GELU are x · gate(x), which does not commute with a gain g. Factors for each
// channel make up for that:
//
//   g·x · gate(g·x / g) = g · f(x)    if the gate is one node. All of it has integer kernels.
//   f(g·x / g) · h      = h · f(x)    for any other form, which a processor runs in float anyway.

#pragma once

#include <string>
#include <vector>

#include "core/graph/graph_index.h"

namespace quantscope::quantize {

/// The Sigmoid or HardSigmoid that a Mul gates this operand with, or null. There may be a node
/// between the two for which `is_gate_factor` holds.
const Node* gate_of(const Node& product, const std::string& operand, const GraphIndex& index);

/// The nodes that compute x · gate(x) of a tensor, fused or spelled out, in graph order. Empty if
/// anything else reads the tensor or a step on the way.
std::vector<const Node*> gated_activation_of(const std::string& tensor, const GraphIndex& index);

/// Whether it multiplies by a constant of its own, with a 1 for each channel.
bool is_gate_factor(const Node& node, const GraphIndex& index);

/// If the node is the first of the second formula's two factors, all nodes from it to the other.
std::vector<const Node*> activation_between_factors(const Node& first, const GraphIndex& index);

}  // namespace quantscope::quantize
