#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/jobs/compare_job.h"
#include "core/run/model_inputs.h"
#include "core/samples/inputs.h"

// The forms in which samples go to other programs or to a later run.

namespace quantscope::jobs {

/// The sample's sizes, as --input-shape takes them.
std::string shapes_of(const Sample& sample, Inputs inputs);

/// The samples of a comparison of two models that has no data, as one npz file for --data. Nothing
/// if they are too large to hold in memory.
std::optional<std::string> random_inputs_of(const config::CompareRequest& request,
                                            const Files& files);

}  // namespace quantscope::jobs
