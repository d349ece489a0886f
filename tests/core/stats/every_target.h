#pragma once

#include <hwy/targets.h>

#include "tests/core/stats/plain_reference.h"

namespace quantscope {

/// Runs each test with every instruction set that this processor has.
class OnEveryTarget : public testing::TestWithParam<int64_t> {
 public:
  OnEveryTarget() { hwy::SetSupportedTargetsForTest(GetParam()); }
  ~OnEveryTarget() override { hwy::SetSupportedTargetsForTest(0); }

  std::vector<float> around(float centre, float reach, size_t count) {
    return uniform(count, centre, reach, random_);
  }

 private:
  std::mt19937 random_{1};
};

inline auto every_target() { return testing::ValuesIn(hwy::SupportedAndGeneratedTargets()); }

inline std::string name_of_target(const testing::TestParamInfo<int64_t>& target) {
  return hwy::TargetName(target.param);
}

inline std::vector<float> column(std::span<const float> values, size_t index, size_t width) {
  std::vector<float> own;
  for (size_t at = index; at < values.size(); at += width) own.push_back(values[at]);
  return own;
}

/// All up to four of the widest vectors, and those around the sizes of blocks and batches.
inline std::vector<size_t> lengths() {
  std::vector<size_t> all;
  for (size_t length = 0; length <= 65; ++length) all.push_back(length);
  for (size_t size = 128; size <= 4096; size *= 2) {
    all.insert(all.end(), {size - 1, size, size + 1});
  }
  return all;
}

/// The values at some distance from an aligned address, between others that spoil any result.
class Fenced {
 public:
  Fenced(const std::vector<float>& values, size_t offset)
      : storage_(offset + values.size() + 16, 1e6F), values_(&storage_[offset], values.size()) {
    std::ranges::copy(values, values_.begin());
  }

  std::span<const float> values() const { return values_; }

 private:
  std::vector<float> storage_;
  std::span<float> values_;
};

}  // namespace quantscope
