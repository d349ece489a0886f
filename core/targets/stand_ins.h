#pragma once

#include <cmath>

#include "core/graph/graph.h"

// What a DPU computes in place of some activations.

namespace quantscope::targets {

inline void harden_sigmoid(Node& sigmoid) {
  sigmoid.op_type = "HardSigmoid";
  sigmoid.attributes["alpha"] = 1 / 6.0F;
}

/// x / 6 + 1 / 2, which is the only one that the chip has.
inline bool is_hardened_sigmoid(const Node& node) {
  constexpr float kTolerance = 1e-6F;
  return node.is("HardSigmoid") && std::abs(node.get("alpha", 0.2F) - 1 / 6.0F) <= kTolerance &&
         std::abs(node.get("beta", 0.5F) - 0.5F) <= kTolerance;
}

inline float slope_of(const Node& leaky_relu) { return leaky_relu.get("alpha", 0.01F); }

inline float rounded_slope(const Node& leaky_relu, int bits) {
  return std::ldexp(std::nearbyint(std::ldexp(slope_of(leaky_relu), bits)), -bits);
}

}  // namespace quantscope::targets
