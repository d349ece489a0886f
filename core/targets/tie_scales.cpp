// The operands and the result of a tied operator get one encoding: the input's, or one that covers
// them all. It repeats until nothing changes, since one tensor may belong to several such layers.
//
// The layer must be quantized, and the shared encoding must have one scale.

#include <algorithm>

#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// One of theirs if it reaches as far as the others, and otherwise one that spans them all.
Encoding widest_of(const EncodingChangeLog& change_log, const std::vector<std::string>& tensors) {
  const auto by_scale = [&](const std::string& name) { return scale_of(change_log.at(name)); };
  const Encoding& coarsest = change_log.at(*std::ranges::max_element(tensors, {}, by_scale));
  const Grid grid = change_log.target().activations.grid_for(coarsest.type);
  if (grid.symmetric && !grid.drops_sign) return coarsest;
  Range all;
  for (const std::string& name : tensors) {
    const Range own = bounds_of(change_log.at(name));
    all = {std::min(all.min, own.min), std::max(all.max, own.max)};
  }
  const Range reach = bounds_of(coarsest);
  const bool covers = std::max(reach.min - all.min, all.max - reach.max) <= scale_of(coarsest);
  return covers ? coarsest : covering(all, grid);
}

}  // namespace

bool tie_layer(EncodingChangeLog& change_log, const Layer& layer) {
  const Target& target = change_log.target();
  const std::string& op = layer.head().op_type;
  if (!layer.is_quantized || !target.tied.contains(op)) return false;
  std::vector<std::string> tensors(layer.operands().begin(), layer.operands().end());
  tensors.push_back(layer.tensor);
  const bool takes_widest = target.tie == Tie::widest || layer.operands().size() > 1;
  const Encoding shared =
      takes_widest ? widest_of(change_log, tensors) : change_log.at(tensors.front());
  if (!shared.per_tensor()) return false;
  bool changed = false;
  for (const std::string& name : tensors) {
    changed = changed || !is_equivalent(change_log.at(name), shared);
    change_log.change(
        name, shared,
        "both sides of the " + op + " '" + layer.head().label() + "' have one encoding");
  }
  return changed;
}

void tie_scales(EncodingChangeLog& change_log) {
  // Each round takes a wider encoding at least one layer further back.
  for (size_t round = 0; round <= change_log.layers().size(); ++round) {
    bool changed = false;
    for (const Layer& layer : change_log.layers())
      changed = tie_layer(change_log, layer) || changed;
    if (!changed) return;
  }
}

}  // namespace quantscope::targets
