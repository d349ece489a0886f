#include "core/jobs/shards/merge_job.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/calibrate/observations.h"
#include "core/io/packer.h"
#include "tests/support/expectations.h"

namespace quantscope::jobs {
namespace {

calibrate::Observations with_channels(int64_t channels, size_t sample) {
  calibrate::Observations seen{.samples = 1};
  calibrate::TensorObservations& tensor =
      seen.tensors.emplace("x", calibrate::TensorObservations(1)).first->second;
  tensor.add(sample, Tensor::of({1, channels}, std::vector<float>(channels, 1)));
  return seen;
}

ShardSet shard_with_channels(int64_t fitted, int64_t held_out) {
  calibrate::PartialCalibration part{0, with_channels(fitted, 0), with_channels(held_out, 1)};
  Packer packer;
  packer(part);
  const auto load = [bytes = std::move(packer).take()] { return bytes; };
  return {.shards = {{.path = "a.qshard", .load = load}}};
}

TEST(MergeCalibration, RefusesAShardWhoseHalvesDoNotFit) {
  EXPECT_EQ(merge_calibration(shard_with_channels(2, 2)).samples, 2);
  EXPECT_REFUSED(merge_calibration(shard_with_channels(2, 3)), "a.qshard", "it is damaged");
}

}  // namespace
}  // namespace quantscope::jobs
