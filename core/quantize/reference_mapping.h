#pragma once

#include <string>
#include <vector>

#include "core/align/model_pair.h"
#include "core/align/output_pairs.h"
#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/metrics/metric.h"
#include "core/samples/samples.h"

namespace quantscope::quantize {

/// What the parts of a decoded model are in the reference. Keys are the decoded model's names.
struct ReferenceMapping {
  std::vector<LayerResult> rows;  ///< without figures
  ByName<size_t> row_of;
  TensorMap constants;   ///< before they were rounded, scaled as the decoded model has them
  ByName<Range> clamps;  ///< that a tensor goes through in the reference, and not here
  std::vector<metrics::OutputPair> outputs;
  metrics::TaskEvidence task_evidence;
};

/// `original` is the pair's reference, and `decoded` its candidate. `sample` fits the reference,
/// which runs on it only if the candidate has folded layers.
ReferenceMapping map_to_reference(const align::ModelPair& pair, const Model& original,
                                  const EncodedModel& decoded, const Sample& sample,
                                  const Host& host);

}  // namespace quantscope::quantize
