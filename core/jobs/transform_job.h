#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/io/zip.h"
#include "core/samples/data_options.h"

namespace quantscope::jobs {

struct TransformPlan;

/// `quantscope transform`, with each flag as the user wrote it. Empty means not given.
struct TransformRequest {
  std::string source;  ///< a config, or with `passes` a model
  std::vector<std::string> passes;
  std::string output;  ///< overrules the config's
  DataOptions data;
};

/// Reads and checks all but the model, and so tells a shell where the result is to go. Throws
/// InputError.
TransformPlan plan_transform(const TransformRequest& request, const Files& files);

struct Transformed {
  std::vector<NamedBytes> model;  ///< by file name. None if a pass failed.
  std::string failure;            ///< a sentence that names that pass
  Analysis analysis;              ///< the passes, and the result's outputs against the original's
};

/// Throws InputError for a bad model or data, and Cancelled if the host stops it.
Transformed run_transform(const TransformPlan& plan, const DataOptions& data, const Host& host);

}  // namespace quantscope::jobs
