#include <cmath>
#include <format>

#include "core/targets/rules.h"
#include "core/targets/stand_ins.h"

namespace quantscope::targets {

void replace_operators(EncodingChangeLog& change_log) {
  const Target& target = change_log.target();
  const int slope_bits = target.arithmetic.leaky_slope_bits;
  for (Node& node : change_log.graph().nodes) {
    const std::string& output = node.outputs[0];
    if (!change_log.find(output)) continue;
    if (node.is("Sigmoid") && target.hardens_sigmoid) {
      harden_sigmoid(node);
      change_log.note(output, "a Sigmoid becomes a HardSigmoid, which is up to 0.07 off");
    } else if (node.is("LeakyRelu") && slope_bits > 0) {
      const float given = slope_of(node);
      const float slope = rounded_slope(node, slope_bits);
      if (slope == given) continue;
      node.attributes["alpha"] = slope;
      change_log.note(output, std::format("a LeakyRelu's slope has {} bits: {:.4g} → {:.4g}",
                                          slope_bits, given, slope));
    }
  }
}

}  // namespace quantscope::targets
