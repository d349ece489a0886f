#pragma once

#include <string>
#include <vector>

#include "core/quantize/plan.h"
#include "core/samples/sample_set.h"

namespace quantscope::quantize {

/// The tensors that the plan's `smoothing` edits reach, in graph order: those that their layers
/// write or multiply. A dynamic product's operand qualifies, and so do codes that only matrix
/// products read. Only a transformer has any.
std::vector<std::string> tensors_to_smooth(const EditablePair& models, const QuantPlan& plan);

/// Smoothing and gate factors add nodes, so the other edits are made on a pair of its own. It has
/// the same layers.
struct PairWithFactors {
  EditablePair models;
  QuantPlan edits;  ///< they encode what was rescaled, so every plan must include them
};

/// `samples` fit the pair's models.
PairWithFactors smooth_pair(const EditablePair& models, const QuantPlan& plan,
                            const SampleSet& samples, const Host& host);

/// The inputs of the gated activations that the plan's `gate_factors` edits reach, and that have
/// codes on both sides.
std::vector<std::string> gates_to_equalize(const EditablePair& models, const QuantPlan& plan);

/// `tensors` are among those of `gates_to_equalize`.
PairWithFactors add_gate_factors(const EditablePair& models,
                                 const std::vector<std::string>& tensors);

}  // namespace quantscope::quantize
