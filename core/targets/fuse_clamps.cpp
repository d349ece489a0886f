#include "core/graph/operators.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {

void fuse_clamps(EncodingChangeLog& ledger) {
  if (!ledger.target().fuses_clamps) return;
  const GraphIndex index(ledger.graph());
  NameSet between;
  for (const ChipLayer& layer : ledger.layers()) {
    const Node* next = index.sole_reader(layer.output);
    if (!layer.is_quantized || !next || moves_elements(layer.head->op_type) ||
        !ledger.find(next->outputs[0]))
      continue;
    const bool is_leaky = next->is("LeakyRelu") &&
                          ledger.target().arithmetic.leaky_slope_bits > 0 &&
                          multiplies_matrices(layer.last->op_type);
    if (!is_leaky && !(clamps(next->op_type) && next->input(0) == layer.output)) continue;
    between.insert(layer.output);
    // Before a clamp, a quantizer like the one after it changes nothing.
    if (is_leaky || !is_equivalent(ledger.at(layer.output), ledger.at(next->outputs[0]))) {
      ledger.note(layer.output, "the " + next->op_type +
                                    " after it is part of the layer, so this quantizer goes");
    }
  }
  ledger.drop(between);
}

}  // namespace quantscope::targets
