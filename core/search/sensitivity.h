#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/quantize/editable_pair.h"
#include "core/samples/sample_set.h"
#include "core/search/output_error.h"

namespace quantscope::search {

/// For each layer, the error at the criterion's outputs when the layer's tensors and constants are
/// as in `quantized` and all else is exact. Nothing where the runtime fails. The two models have
/// their nodes in the same places, and the samples fit them.
std::vector<std::optional<ErrorFigures>> measure_impacts(
    const Model& exact, const EncodedModel& quantized,
    std::span<const quantize::PairedLayer> layers, const Criterion& criterion,
    const SampleSet& samples, const Host& host);

}  // namespace quantscope::search
