#include "core/run/heavy_weights.h"

#include <algorithm>

#include "core/graph/graph_index.h"

namespace quantscope::inline run {
namespace {

TensorMap large_constants(const Graph& graph) {
  constexpr size_t kLargestKept = 1 << 16;
  TensorMap large;
  for (const auto& [name, tensor] : graph.constants) {
    if (tensor.size() > kLargestKept && std::ranges::count(graph.outputs, name) == 0)
      large.emplace(name, tensor);
  }
  return large;
}

TensorMap made_inputs(TensorMap constants, Graph& graph) {
  for (const auto& [name, tensor] : constants) {
    graph.constants.erase(name);
    graph.inputs.push_back(name);
    graph.types[name] = {tensor.type(), tensor.shape()};
  }
  return constants;
}

}  // namespace

bool is_heavy(const Graph& graph) {
  constexpr uint64_t kMostWeightsCopied = 100'000'000;
  uint64_t weights = 0;
  for (const auto& [name, tensor] : graph.constants) weights += tensor.size();
  return weights > kMostWeightsCopied;
}

TensorMap take_out_weights(Graph& graph) { return made_inputs(large_constants(graph), graph); }

TensorMap take_out_tables(Graph& graph) {
  // A head that is tied to such a table would be kept three times: as it is, transposed and packed.
  constexpr size_t kLargeTable = 1 << 22;
  TensorMap tables = large_constants(graph);
  if (tables.empty()) return {};
  const GraphIndex index(graph);
  std::erase_if(tables, [&](const auto& entry) {
    return !std::ranges::all_of(index.readers(entry.first), [&](const Node* reader) {
      const Node* next = reader->is("Transpose") ? index.sole_reader(reader->outputs[0]) : nullptr;
      return reader->is("Gather") ||
             (next && next->is("MatMul") && entry.second.size() > kLargeTable);
    });
  });
  return made_inputs(std::move(tables), graph);
}

}  // namespace quantscope::inline run
