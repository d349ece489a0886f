#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/config/compare_request.h"
#include "core/metrics/task_choice.h"
#include "core/samples/shard.h"

namespace quantscope::jobs {

inline constexpr const char* kDiagnosisIsOff = "--no-diagnosis leaves out the search for one";

/// Throws InputError.
metrics::TaskChoice parse_task(const std::string& text, const metrics::MetricFunction& metric,
                               std::vector<std::string> main_outputs);

/// Throws InputError for a bad request or file, and Cancelled if the host stops it.
Analysis run_compare(const config::CompareRequest& request, const Host& host);

/// Likewise, for one shard of the samples. Returns a .qshard file.
std::string run_compare_shard(const config::CompareRequest& request, Shard shard, const Host& host);

}  // namespace quantscope::jobs
