#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/files.h"
#include "core/graph/graph.h"

namespace quantscope::jobs {

ModelSummary summarize_model(const Model& model);
/// With its fingerprint, which takes a pass over the weights.
ModelSummary summarize_reference(const Model& model);

/// Throws InputError unless the model is in float32 or float16.
void refuse_quantized(const Model& model);

// These throw InputError for a file that is not a model.
ModelSummary summarize_model(const Files& files, const std::string& path);
/// The paths of the files in which a model keeps weights, whether or not they exist.
std::vector<std::string> external_files(const Files& files, const std::string& path);

}  // namespace quantscope::jobs
