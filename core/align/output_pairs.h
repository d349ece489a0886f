#pragma once

#include <string>
#include <vector>

#include "core/align/alignment.h"
#include "core/metrics/output_tally.h"

namespace quantscope::align {

/// By name, then through paired layers, then by position among those of one size. What stays
/// unpaired is added to `unmatched`.
std::vector<metrics::OutputPair> pair_outputs(const ProbedModel& reference,
                                              const ProbedModel& candidate,
                                              const Alignment& alignment,
                                              std::vector<Unmatched>& unmatched);

/// Of the outputs that are paired.
metrics::TaskEvidence task_evidence_of(const ProbedModel& model,
                                       const std::vector<metrics::OutputPair>& pairs);

/// An empty tally that also knows the reference's unpaired outputs. Throws InputError if the task
/// or labels fit no output.
metrics::OutputTally tally_for(const ProbedModel& reference,
                               const std::vector<metrics::OutputPair>& pairs,
                               const metrics::TaskChoice& task, bool has_labels);

}  // namespace quantscope::align
