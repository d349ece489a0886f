#pragma once

#include <vector>

#include "core/encodings/encodings.h"
#include "core/quantize/algorithms/tune_layer.h"
#include "core/quantize/layout.h"
#include "core/samples/sample_set.h"

namespace quantscope::quantize {

/// Whether `tune_weights` takes the layer: its weights are its own, and evenly spaced codes.
bool is_tunable(const LinearLayer& layer, const GraphIndex& index, const Encodings& encodings);

/// The layout's tunable layers by index, those whose weights add most noise first.
std::vector<size_t> layers_by_weight_noise(const QuantLayout& layout, const Rescaled& source,
                                           const Encodings& encodings,
                                           const calibrate::Statistics& statistics);

/// As many of the samples as `tune_weights` can keep under way in the host's memory.
SampleSet samples_to_tune_on(Model source, const SampleSet& samples, const Host& host);

/// Layer by layer, rounds the weights and sets the bias so that the layer's results, from what the
/// draft feeds it, are nearest to the source's. It so makes up for earlier layers' errors too.
void tune_weights(std::vector<LayerToTune> layers, const Model& source, const SampleSet& samples,
                  const Host& host, EncodedModel& draft);

}  // namespace quantscope::quantize
