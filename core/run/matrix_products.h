#pragma once

#include <cstdint>

#include "core/run/runner.h"

namespace quantscope::inline run {

/// Multiplies float matrices on the runtime, whose kernels suit the processor at hand. A library
/// that chooses its instructions as it is compiled takes four times as long. Threads may share it.
class MatrixProducts {
 public:
  /// The runtime must outlive it.
  explicit MatrixProducts(const Runtime& runtime);

  /// A row after the other.
  struct View {
    const float* values;
    int64_t rows;
    int64_t columns;
  };

  /// left · right
  Tensor product(View left, View right) const { return run(plain_, left, right); }
  /// leftᵀ · right
  Tensor transposed_product(View left, View right) const { return run(transposed_, left, right); }

 private:
  static Tensor run(const Runner& runner, View left, View right);

  Runner plain_;
  Runner transposed_;
};

}  // namespace quantscope::inline run
