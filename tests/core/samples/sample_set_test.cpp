#include "core/samples/sample_set.h"

#include <gtest/gtest.h>

#include <set>

#include "core/samples/data_split.h"
#include "tests/support/made_samples.h"

namespace quantscope {
namespace {

/// The numbers from 0 on, each so many times.
MadeSamples numbers(size_t count, size_t copies = 1) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < count; ++i)
    inputs.insert(inputs.end(), copies, Tensor::of<float>({1}, {static_cast<float>(i)}));
  return MadeSamples(std::move(inputs));
}

std::set<float> values_in(const SampleSet& samples) {
  std::set<float> values;
  for (size_t i = 0; i < samples.size(); ++i)
    values.insert(samples.load(i).inputs.at("x").values<float>()[0]);
  return values;
}

TEST(SampleSet, KeepsSamplesFromTheirSecondUseOnAsFarAsTheyFit) {
  const MadeSamples samples = numbers(10);
  // A quarter of the memory holds three samples.
  const SampleSet set(samples, false, TestHost(48).host);
  for (const size_t expected : {10, 10, 7, 7}) {
    samples.loads = 0;
    const SampleSet all = set.part(0, set.size());
    for (size_t i = 0; i < all.size(); ++i)
      EXPECT_EQ(all.load(i).inputs.at("x").values<float>()[0], static_cast<float>(set.origin(i)));
    EXPECT_EQ(samples.loads, expected);
  }
}

TEST(DataSplit, GivesEachSampleOnePart) {
  struct Sizes {
    size_t all, report, selection, fitting;
  };
  for (const Sizes sizes :
       {Sizes{20, 10, 2, 8}, {32, 16, 3, 13}, {100, 25, 15, 60}, {1000, 128, 64, 808}}) {
    const MadeSamples samples = numbers(sizes.all);
    const DataSplit split(SampleSet(samples, false, TestHost().host));
    EXPECT_TRUE(split.has_own_report());
    EXPECT_EQ(split.report().size(), sizes.report);
    EXPECT_EQ(split.selection().size(), sizes.selection);
    EXPECT_EQ(split.fitting().size(), sizes.fitting);
    std::set<float> seen = values_in(split.report());
    seen.merge(values_in(split.selection()));
    seen.merge(values_in(split.fitting()));
    EXPECT_EQ(seen.size(), sizes.all);
  }
}

TEST(DataSplit, SetsOneStretchOfARunningTextAside) {
  MadeSamples samples = numbers(100);
  samples.are_chunks = true;
  const DataSplit split(SampleSet(samples, false, TestHost().host));
  EXPECT_EQ(*values_in(split.report()).rbegin(), 24);
  EXPECT_EQ(*values_in(split.selection()).rbegin(), 39);
  EXPECT_EQ(*values_in(split.fitting()).begin(), 40);
}

TEST(DataSplit, ReportsOnNoCopyOfAFittedSample) {
  const MadeSamples samples = numbers(20, 3);
  const DataSplit split(SampleSet(samples, false, TestHost().host));
  EXPECT_EQ(split.report().size(), 15);
  EXPECT_EQ(values_in(split.report()).size() + values_in(split.calibration()).size(), 20);
  EXPECT_FALSE(DataSplit(split.all(), 16).has_own_report());
}

TEST(DataSplit, HasNoReportOfItsOwnForCopiesOfOneSample) {
  const MadeSamples samples = numbers(1, 40);
  const DataSplit split(SampleSet(samples, false, TestHost().host));
  EXPECT_FALSE(split.has_own_report());
  EXPECT_EQ(split.report().size(), 40);
}

}  // namespace
}  // namespace quantscope
