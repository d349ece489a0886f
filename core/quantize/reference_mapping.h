#pragma once

#include <string>
#include <vector>

#include "core/align/alignment.h"
#include "core/align/output_pairs.h"
#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/metrics/task.h"
#include "core/samples/samples.h"

namespace quantscope::quantize {

/// What the parts of a lifted model are in the reference. Keys are the lifted model's names.
struct ReferenceMapping {
  std::vector<LayerResult> rows;  ///< without figures
  ByName<size_t> row_of;
  TensorMap constants;   ///< before they were rounded, scaled as the lifted model has them
  ByName<Range> clamps;  ///< that a tensor goes through in the reference, and not here
  std::vector<metrics::OutputPair> outputs;
  metrics::TaskEvidence task_evidence;
};

/// Runs both models on `sample`, which fits the reference. Throws InputError if they do not run.
ReferenceMapping map_to_reference(const Model& reference, const EncodedModel& lifted,
                                  const Sample& sample, const Host& host);

}  // namespace quantscope::quantize
