#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/metrics/task_choice.h"
#include "core/samples/data_options.h"
#include "core/samples/shard.h"

namespace quantscope::jobs {

/// `quantscope compare`, with each flag as the user wrote it.
struct CompareRequest {
  std::string reference;  ///< a model, or a dump if the candidate is one too
  std::string candidate;  ///< a model or a dump
  DataOptions data;
  std::vector<std::string> state;  ///< each OUT=IN
  std::string task = "auto";       ///< or a task's name, or "regression" for none
  std::vector<std::string> main_outputs;
  metrics::Metric metric;  ///< in place of a task
  bool fusion = false;     ///< let the runtime fuse Q/DQ nodes into integer kernels
  std::string target;      ///< that runs the candidate
  bool impact = false;     ///< of every layer, on every sample
  bool diagnose = true;
  std::vector<std::string> shards_to_merge;  ///< in place of running the samples

  // For dumps.
  std::string model;  ///< the graph behind two dumps
  std::string map;
  std::vector<std::string> side_files;
};

inline constexpr const char* kDiagnosisIsOff = "--no-diagnosis leaves out the search for one";

/// Throws InputError.
metrics::TaskChoice parse_task(const std::string& text, const metrics::Metric& metric,
                               std::vector<std::string> main_outputs);

/// Throws InputError for a bad request or file, and Cancelled if the host stops it.
Analysis run_compare(const CompareRequest& request, const Host& host);

/// Likewise, for one shard of the samples. Returns a .qshard file.
std::string run_compare_shard(const CompareRequest& request, Shard shard, const Host& host);

}  // namespace quantscope::jobs
