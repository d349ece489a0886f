#pragma once

#include <string>
#include <vector>

#include "core/jobs/compare_job.h"
#include "core/jobs/shards/shard_file.h"

// `quantscope merge`. These throw InputError.

namespace quantscope::jobs {

/// The request that a comparison's shards were run with. `run_compare` merges them if it is given
/// that, and so needs the same models and data.
config::CompareRequest request_to_merge(const ShardSet& set);
/// What `request_to_merge` reads.
std::string packed_request(config::CompareRequest request);

struct MergedCalibration {
  std::string statistics;  ///< a .qstats file
  size_t samples = 0;

  std::string json() const;
};

MergedCalibration merge_calibration(const ShardSet& set);

}  // namespace quantscope::jobs
