// SiLU and its kin are x · gate(x). With a factor for each channel before the gate, x may be
// rescaled: g·x · gate(g·x / g) = g · x · gate(x).

#pragma once

#include <string>

#include "core/graph/graph_index.h"

namespace quantscope::quantize {

/// The Sigmoid or HardSigmoid that a Mul gates this operand with, or null. There may be a node
/// between the two for which `is_gate_factor` holds.
const Node* gate_of(const Node& product, const std::string& operand, const GraphIndex& index);

/// Whether it multiplies a gate's input by a constant of its own, with a 1 for each channel.
bool is_gate_factor(const Node& node, const GraphIndex& index);

}  // namespace quantscope::quantize
