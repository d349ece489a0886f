#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/jobs/quantize_job.h"

namespace quantscope::jobs {

/// `quantscope tune`, with each flag as the user wrote it.
struct TuneRequest {
  /// The models, the data and the target. Without `amend`, its scheme makes the model to start
  /// from.
  QuantizeRequest start;
  std::string goal;  ///< empty for a `fine` verdict
  std::string task = "auto";
  std::optional<double> seconds;
  std::optional<double> most_wide_share;
  std::vector<std::string> allow;  ///< "float", "dynamic" or "float16"
  bool redact = false;             ///< the config then has no paths and no preprocessing
};

struct Tuned {
  std::vector<NamedBytes>
      model;           ///< by file name: the model, and its external data if it needs any
  std::string config;  ///< with which `quantize -c` makes that model again
  Analysis analysis;   ///< on the samples that the search never saw
};

/// A Cancelled from the host during the search ends it with the best so far, and the job goes on.
/// Before and after, it is passed on. Throws InputError for a bad request or file.
Tuned run_tune(const TuneRequest& request, const Host& host);

}  // namespace quantscope::jobs
