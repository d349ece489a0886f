#include "core/run/heavy_weights.h"

#include <algorithm>

namespace quantscope {

bool is_heavy(const Graph& graph) {
  constexpr uint64_t kMostWeightsCopied = 100'000'000;
  uint64_t weights = 0;
  for (const auto& [name, tensor] : graph.constants) weights += tensor.size();
  return weights > kMostWeightsCopied;
}

TensorMap take_out_weights(Graph& graph) {
  constexpr size_t kLargestKept = 1 << 16;
  TensorMap weights;
  for (const auto& [name, tensor] : graph.constants) {
    if (tensor.size() > kLargestKept && std::ranges::count(graph.outputs, name) == 0)
      weights.emplace(name, tensor);
  }
  for (const auto& [name, tensor] : weights) {
    graph.constants.erase(name);
    graph.inputs.push_back(name);
    graph.types[name] = {tensor.type(), tensor.shape()};
  }
  return weights;
}

}  // namespace quantscope
