#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/config/tune_request.h"
#include "core/jobs/quantize_job.h"

namespace quantscope::jobs {

struct Tuned {
  std::vector<NamedBytes>
      model;           ///< by file name: the model, and its external data if it needs any
  std::string config;  ///< with which `quantize -c` makes that model again
  Analysis analysis;   ///< on the samples that the search never saw
};

/// Hears of each point of the curve, with the request for `quantize` that makes its model.
using AttemptListener = std::function<void(const Attempt&, config::QuantizeRequest)>;

/// A Cancelled from the host during the search ends it with the best so far, and the job goes on.
/// Before and after, it is passed on. Throws InputError for a bad request or file.
Tuned run_tune(const config::TuneRequest& request, const Host& host,
               const AttemptListener& listener = {});

}  // namespace quantscope::jobs
