#pragma once

#include "core/graph/graph_index.h"
#include "core/passes/operands.h"
#include "core/targets/stand_ins.h"

namespace quantscope::passes {

/// A DPU divides by multiplying with a short fraction. An XINT8 model says so with a Mul by nearly
/// 1, between a mean or a HardSigmoid and its quantizer. Null if the node has none after it.
inline const Node* correction_after(const Node& node, const GraphIndex& index) {
  constexpr double kLargestError = 0.05;
  const bool divides = node.is("AveragePool") || node.is("GlobalAveragePool") ||
                       node.is("ReduceMean") || targets::is_hardened_sigmoid(node);
  const Node* mul = divides ? index.sole_reader(node.outputs[0]) : nullptr;
  if (!mul || !mul->is("Mul")) return nullptr;
  const std::string& factor = mul->input(mul->input(0) == node.outputs[0] ? 1 : 0);
  return std::abs(scalar_of(factor, index).value_or(0) - 1) < kLargestError ? mul : nullptr;
}

}  // namespace quantscope::passes
