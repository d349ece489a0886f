// layer, Q/DQ, Relu or Clip, Q/DQ: the first quantizer is removed, as the chip clamps the
// accumulator.
//
// The layer must be quantized, and nothing else may read its result.

#include "core/graph/operators.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {

void fuse_clamps(EncodingChangeLog& change_log) {
  if (!change_log.target().fuses_clamps) return;
  const GraphIndex index(change_log.graph());
  NameSet between;
  for (const Layer& layer : change_log.layers()) {
    const Node* next = index.sole_reader(layer.tensor);
    if (!layer.is_quantized || !next || moves_elements(layer.head().op_type) ||
        !change_log.find(next->outputs[0]))
      continue;
    const bool is_leaky = next->is("LeakyRelu") &&
                          change_log.target().arithmetic.leaky_slope_bits > 0 &&
                          multiplies_matrices(layer.nodes.back()->op_type);
    if (!is_leaky && !(clamps(next->op_type) && next->input(0) == layer.tensor)) continue;
    between.insert(layer.tensor);
    // Before a clamp, a quantizer like the one after it changes nothing.
    if (is_leaky || !is_equivalent(change_log.at(layer.tensor), change_log.at(next->outputs[0]))) {
      change_log.note(layer.tensor, "the " + next->op_type +
                                        " after it is part of the layer, so this quantizer goes");
    }
  }
  change_log.drop(between);
}

}  // namespace quantscope::targets
