#pragma once

#include <vector>

#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"
#include "core/samples/sample_set.h"

namespace quantscope::quantize {

bool is_tunable(const LinearLayer& layer, const Graph& graph);

/// The layers whose weights are encoded and can be tuned, those that add most noise first.
std::vector<const LinearLayer*> tunable_layers(const QuantLayout& layout, const Rescaled& source,
                                               const Encodings& encodings,
                                               const calibrate::Statistics& statistics);

/// As many of the samples that are not held out as `tune_weights` can keep under way.
std::vector<TensorMap> tuning_samples(const SampleSet& set, const calibrate::Statistics& statistics,
                                      uint64_t memory);

/// Layer by layer, rounds the weights and sets the bias so that the layer's results, from what the
/// draft feeds it, are nearest to the source's. It so makes up for earlier layers' errors too.
void tune_weights(std::vector<const LinearLayer*> layers, const Model& source,
                  std::vector<TensorMap> samples, const Scheme& scheme, const Host& host,
                  EncodedModel& draft);

}  // namespace quantscope::quantize
