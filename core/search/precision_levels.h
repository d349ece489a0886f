#pragma once

#include <vector>

#include "core/quantize/plan_builder.h"

namespace quantscope::search {

/// The layers that the precision levels keep in float, by their sensitivity in the draft of a model
/// that is being quantized. Level 1 takes the layers that cause half of all noise at the outputs,
/// up to a tenth of them; level 2 those that cause 90%, up to a quarter.
std::vector<size_t> sensitive_layers(const quantize::ModelPair& models,
                                     const quantize::Draft& draft,
                                     const calibrate::Statistics& statistics,
                                     const SampleSet& samples, const Host& host);

}  // namespace quantscope::search
