#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/samples/inputs.h"

// The samples of one model. These throw InputError.

namespace quantscope::inline run {

std::vector<InputSpec> inputs_of(const Model& model);
std::unique_ptr<Samples> open_inputs(const Files& files, const std::vector<InputSpec>& inputs,
                                     const DataOptions& options);

/// A warning for each setting that is for a candidate, in a job that feeds one model.
std::vector<std::string> idle_image_flags(const DataOptions& options);

}  // namespace quantscope::inline run
