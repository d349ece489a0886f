#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>

#include "core/tensor/tensor.h"

namespace quantscope {

/// Random cases for a property. The engine's sequence is the same in every library, unlike those of
/// the distributions.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
  }
  size_t below(size_t end) { return engine_() % end; }
  bool one_in(size_t cases) { return below(cases) == 0; }
  /// From −1 to 1.
  float real() { return static_cast<float>(between(-1'000'000, 1'000'000)) / 1e6F; }
  float magnitude() { return std::ldexp(1.5F + real() / 2, static_cast<int>(between(-20, 20))); }

  Shape shape(int64_t least_rank, int64_t most_rank, int64_t largest) {
    Shape sizes(static_cast<size_t>(between(least_rank, most_rank)));
    for (int64_t& size : sizes) size = between(1, largest);
    return sizes;
  }

  Tensor floats(const Shape& shape, float level, float spread) {
    Tensor tensor = Tensor::allocate(ElementType::float32, shape);
    for (float& value : tensor.writable<float>()) value = level + spread * real();
    return tensor;
  }

 private:
  std::mt19937_64 engine_;
};

/// Stops at the first seed that fails, and names it.
void for_seeds(uint32_t seeds, auto property) {
  for (uint32_t seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    property(dice);
  }
}

}  // namespace quantscope
