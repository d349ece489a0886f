#pragma once

#include <span>
#include <vector>

#include "core/kernels/output_stage.h"

namespace quantscope::kernels {

/// Brings the operands of an Add or a Concat to one step, so many bits below the coarsest of
/// theirs.
class Addends {
 public:
  Addends(const IntegerLayer& layer, const Arithmetic& arithmetic, int bits);

  /// In place, from codes less their zero point.
  void align(size_t operand, std::span<double> values) const;
  /// For values at that step.
  const OutputStage& output() const { return output_; }

 private:
  std::vector<double> factors_;
  std::vector<Rescaler> rescalers_;  ///< after the factors, if there are any
  OutputStage output_;
};

}  // namespace quantscope::kernels
