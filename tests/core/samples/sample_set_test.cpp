#include "core/samples/sample_set.h"

#include <gtest/gtest.h>

#include "tests/support/memory_files.h"
#include "tests/support/real_runtime.h"

namespace quantscope {
namespace {

class CountedSamples final : public Samples {
 public:
  size_t size() const override { return 10; }
  Sample load(size_t index) const override {
    ++loads;
    return {.inputs = {{"x", Tensor::of<float>({1}, {static_cast<float>(index)})}}};
  }
  std::vector<std::string> notes() const override { return {}; }
  std::vector<std::string> warnings() const override { return {}; }

  mutable size_t loads = 0;
};

class Silence final : public Progress {
  void report(std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) override {}
};

TEST(SampleSet, KeepsSamplesFromTheirSecondUseOnAsFarAsTheyFit) {
  const CountedSamples samples;
  Silence silence;
  // A quarter of the memory holds three samples.
  const SampleSet set(samples, false,
                      {real_runtime(), MemoryFiles(), CallingThread(), silence, 48});
  for (const size_t expected : {10, 10, 7, 7}) {
    samples.loads = 0;
    const SampleSet all = set.part(0, set.size());
    for (size_t i = 0; i < all.size(); ++i)
      EXPECT_EQ(all.load(i).inputs.at("x").values<float>()[0], static_cast<float>(set.origin(i)));
    EXPECT_EQ(samples.loads, expected);
  }
}

}  // namespace
}  // namespace quantscope
