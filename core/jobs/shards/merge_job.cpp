#include "core/jobs/shards/merge_job.h"

#include "core/base/error.h"
#include "core/calibrate/observations.h"
#include "core/calibrate/statistics_file.h"
#include "core/io/packer.h"
#include "core/jobs/json_text.h"

namespace quantscope::jobs {
namespace {

options::Options shard_options(config::CompareRequest& request) {
  return in_scope(options_of(request), options::kShards);
}

InputError damaged(const PackedShard& shard) {
  return {shard.path, "it is damaged", "Run the shard again"};
}

}  // namespace

std::string packed_request(config::CompareRequest request) {
  options::Values values = values_of(shard_options(request));
  Packer packer;
  packer(values);
  return std::move(packer).take();
}

config::CompareRequest request_to_merge(const ShardSet& set) {
  config::CompareRequest request;
  try {
    options::Values values;
    Packer{set.identity.request}(values);
    assign(shard_options(request), values);
  } catch (const Packer::Mismatch&) {
    throw damaged(set.shards.front());
  }
  for (const PackedShard& shard : set.shards) request.shards_to_merge.push_back(shard.path);
  return request;
}

MergedCalibration merge_calibration(const ShardSet& set) {
  const PackedShard* latest = &set.shards.front();
  try {
    calibrate::PartialCalibration whole;
    for (const PackedShard& shard : set.shards) {
      latest = &shard;
      const std::string bytes = shard.load();
      calibrate::PartialCalibration part;
      Packer{bytes}(part);
      whole.append(std::move(part));
    }
    const calibrate::Calibration calibration = std::move(whole).finish();
    return {calibrate::write_statistics(calibration), calibration.all.samples};
  } catch (const Packer::Mismatch&) {
    throw damaged(*latest);
  }
}

std::string MergedCalibration::json() const { return json_text({{"samples", samples}}); }

}  // namespace quantscope::jobs
