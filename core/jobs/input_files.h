#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/jobs/compare_job.h"
#include "core/samples/inputs.h"

// One model's samples, and the files in which they go to other programs or to a later run.

namespace quantscope::jobs {

std::vector<InputSpec> inputs_of(const Model& model);
std::unique_ptr<Samples> open_inputs(const Files& files, const std::vector<InputSpec>& inputs,
                                     const DataOptions& options);

/// A warning for each setting that is for a candidate, in a job that feeds one model.
std::vector<std::string> idle_image_flags(const DataOptions& options);

/// The sample's sizes, as --input-shape takes them.
std::string shapes_of(const Sample& sample, Inputs inputs);

/// The samples of a comparison of two models that has no data, as one npz file for --data. Nothing
/// if they are too large to hold in memory.
std::optional<std::string> random_inputs_of(const config::CompareRequest& request,
                                            const Files& files);

}  // namespace quantscope::jobs
