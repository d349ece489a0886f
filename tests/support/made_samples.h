#pragma once

#include <utility>
#include <vector>

#include "core/samples/sample_set.h"
#include "tests/support/dice.h"
#include "tests/support/memory_files.h"
#include "tests/support/real_runtime.h"

namespace quantscope {

/// The real runtime on one thread.
struct TestHost {
  class Silence final : public Progress {
    void report(std::string_view /*stage*/, size_t /*done*/, size_t /*total*/) override {}
  };

  explicit TestHost(uint64_t memory = 1 << 30, const Runtime& runtime = real_runtime())
      : host{runtime, files, workers, silence, memory} {}

  MemoryFiles files;
  CallingThread workers;
  Silence silence;
  Host host;
};

/// For a model whose one input is "x".
class MadeSamples final : public Samples {
 public:
  explicit MadeSamples(std::vector<Tensor> inputs) : inputs_(std::move(inputs)) {}
  /// Evenly spread over ±1.
  MadeSamples(size_t count, const Shape& shape, Dice& dice) {
    while (inputs_.size() < count) inputs_.push_back(dice.floats(shape, 0, 1));
  }

  size_t size() const override { return inputs_.size(); }
  Sample load(size_t index) const override {
    ++loads;
    return {.inputs = {{"x", inputs_[index]}}, .is_chunk = are_chunks};
  }
  std::vector<std::string> notes() const override { return {}; }
  std::vector<std::string> warnings() const override { return {}; }

  bool are_chunks = false;
  mutable size_t loads = 0;

 private:
  std::vector<Tensor> inputs_;
};

}  // namespace quantscope
