#pragma once

#include <vector>

#include "core/quantize/editable_pair.h"
#include "core/search/evaluator.h"

namespace quantscope::search {

/// The layers whose products saturate on x86 without VNNI, on the evaluator's samples and by enough
/// to show beside their rounding. `model` was built from `models`.
std::vector<size_t> saturating_layers(const quantize::EditablePair& models, EncodedModel model,
                                      const Evaluator& evaluator);

}  // namespace quantscope::search
