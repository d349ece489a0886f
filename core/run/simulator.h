#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace quantscope::inline run {

/// Computes one tensor of a graph from some others. Threads may call it at once. It throws
/// RuntimeError for inputs that do not fit.
struct Kernel {
  std::vector<std::string> inputs;
  std::function<Tensor(std::span<const Tensor> inputs)> compute;
  /// In its place, if the tensor's node has further results: all of them, by name.
  std::function<TensorMap(std::span<const Tensor> inputs)> compute_all;
};

/// By the tensor that each computes.
using Kernels = ByName<Kernel>;

/// Stands in for a chip: it computes some of a graph's tensors, and the runtime the rest.
class Simulator {
 public:
  virtual ~Simulator() = default;

  virtual Kernels kernels_for(const Graph& graph) const = 0;
};

}  // namespace quantscope::inline run
