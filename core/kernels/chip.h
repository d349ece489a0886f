#pragma once

#include <string>
#include <vector>

#include "core/kernels/arithmetic.h"
#include "core/run/simulator.h"

namespace quantscope::kernels {

/// Computes the layers of a Q/DQ graph in integers.
class Chip final : public Simulator {
 public:
  explicit Chip(const Arithmetic& arithmetic) : arithmetic_(arithmetic) {}

  Kernels kernels_for(const Graph& graph) const override;
  /// The nodes that compute something and that it leaves to the runtime.
  std::vector<Node> runtime_nodes(const Graph& graph) const;

 private:
  Arithmetic arithmetic_;
};

}  // namespace quantscope::kernels
