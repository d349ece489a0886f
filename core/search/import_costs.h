// What a target's import costs at the outputs, and what else could be had. The evaluator's
// reference is the `unrounded` model.

#pragma once

#include "core/search/evaluator.h"
#include "core/targets/import.h"

namespace quantscope::search {

/// With its weights as they are and its activations in float: all that is left of the float model.
Model unrounded(const EncodedModel& model);

/// Gives each change its `cost_db`. It is tried by itself in the unrounded model, where no flipped
/// code can hide it, and its noise is set against that of the whole quantized model.
void measure_costs(const EncodedModel& model, targets::Imported& imported,
                   const Evaluator& evaluator, const Host& host);

/// The target's other modes, and 16 bits for these layers, or else for the costliest.
std::vector<Alternative> measure_alternatives(const EncodedModel& model,
                                              const targets::Imported& imported,
                                              const targets::Target& target,
                                              std::vector<std::string> wide_layers,
                                              const Evaluator& evaluator, const Host& host);

/// Whether the target has 16-bit activations.
bool has_wide_codes(const targets::Target& target);

}  // namespace quantscope::search
