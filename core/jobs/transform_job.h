#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/config/pass_config.h"
#include "core/config/transform_request.h"
#include "core/io/archives/zip.h"

namespace quantscope::jobs {

/// Reads and checks all but the model, and so tells a shell where the result is to go. Throws
/// InputError.
config::TransformPlan plan_transform(const config::TransformRequest& request, const Files& files);

struct Transformed {
  std::vector<NamedBytes> model;  ///< by file name. None if a pass failed.
  std::string failure;            ///< a sentence that names that pass
  Analysis analysis;              ///< the passes, and the result's outputs against the original's
};

/// Throws InputError for a bad model or data, and Cancelled if the host stops it.
Transformed run_transform(const config::TransformPlan& plan, const DataOptions& data,
                          const Host& host);

}  // namespace quantscope::jobs
