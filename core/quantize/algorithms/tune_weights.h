#pragma once

#include <vector>

#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"
#include "core/samples/sample_set.h"

namespace quantscope::quantize {

struct LayerToTune {
  const LinearLayer* linear;
  Grid grid;                ///< of its weights
  bool may_rescale = true;  ///< not if a target derives the scales, or saturation set them
};

/// Whether `tune_weights` takes the layer: its weights are its own, not too many for a channel, and
/// have an encoding without blocks.
bool is_tunable(const LinearLayer& layer, const GraphIndex& index, const Encodings& encodings);

/// The layout's tunable layers by index, those whose weights add most noise first.
std::vector<size_t> layers_by_weight_noise(const QuantLayout& layout, const Rescaled& source,
                                           const Encodings& encodings,
                                           const calibrate::Statistics& statistics);

/// How many samples `tune_weights` can keep under way in that much memory.
size_t samples_to_tune_on(const calibrate::Statistics& statistics, uint64_t memory);

/// Layer by layer, rounds the weights and sets the bias so that the layer's results, from what the
/// draft feeds it, are nearest to the source's. It so makes up for earlier layers' errors too.
void tune_weights(std::vector<LayerToTune> layers, const Model& source, const SampleSet& samples,
                  const Host& host, EncodedModel& draft);

}  // namespace quantscope::quantize
