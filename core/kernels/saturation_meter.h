#pragma once

#include <mutex>
#include <string>

#include "core/run/simulator.h"

namespace quantscope::kernels {

/// Computes each product of a Q/DQ graph twice, exactly and as x86 without VNNI does, and passes on
/// the exact result. So saturation in earlier layers does not affect a layer's figure.
class SaturationMeter final : public Simulator {
 public:
  Kernels kernels_for(const Graph& graph) const override;

  /// The mean squared difference in the result's codes, by the name of the product's node. A result
  /// in float counts as if it had 8 bits.
  ByName<double> noise() const;

 private:
  /// Whole numbers, whose sums do not depend on the order of the samples.
  struct Sums {
    uint64_t squares = 0;
    uint64_t count = 0;
  };

  void add(const std::string& node, const Tensor& exact, const Tensor& saturated) const;

  mutable std::mutex mutex_;
  mutable ByName<Sums> sums_;
};

}  // namespace quantscope::kernels
