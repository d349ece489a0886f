#pragma once

#include <vector>

#include "core/quantize/plan_builder.h"
#include "core/search/evaluator.h"

namespace quantscope::search {

/// The layers that the float budgets keep in float, by their sensitivity in the draft of a model
/// that is being quantized.
std::vector<size_t> sensitive_layers(const quantize::EditablePair& models,
                                     const quantize::Draft& draft,
                                     const calibrate::Statistics& statistics,
                                     const Evaluator& evaluator, const Host& host);

}  // namespace quantscope::search
