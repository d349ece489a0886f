// Whether a job's samples can stand for the model's real use.

#pragma once

#include <optional>
#include <vector>

#include "core/align/input_bridge.h"
#include "core/base/error.h"
#include "core/jobs/normalization/evidence.h"
#include "core/jobs/normalization/settle.h"

namespace quantscope::jobs {

/// The inputs of a few samples, from all over the data.
std::vector<TensorMap> probe_inputs(const Samples& samples);

/// The quantized model's, for an input of the reference.
std::optional<InputEncoding> encoding_at(const std::string& input, const FedModels& models,
                                         const align::InputBridge& bridge);

std::optional<Gap> gap_of_random_inputs(const Samples& samples);

/// The values of each float input in a few samples.
using InputRanges = ByName<Range>;

/// Adds a gap if the samples are random, or if the float model or its config shows them to be on
/// the wrong scale. That gets a warning too, for the jobs without a verdict. Loads no sample, and
/// returns no ranges, if they are random or there is a gap already.
InputRanges check_samples(const Model& reference, const Samples& samples, const Host& host,
                          Remarks& remarks);

/// Data that is not what the quantized model was calibrated on. Either may be the wrong one.
struct Contradiction {
  Gap gap;
  bool data_is_confirmed = false;  ///< by what the model or its makers declare
};

std::optional<Contradiction> contradiction_with_encoding(const FedModels& models,
                                                         const InputRanges& ranges,
                                                         const Files& files);

/// For a job that cannot go on with that gap.
InputError refusal_for(const Gap& gap);

}  // namespace quantscope::jobs
