// A graph is cut where its wanted tensors would exceed the budget, and wherever it is so large that
// ONNX Runtime would take minutes to load it: that time grows faster than the square of the number
// of outputs, and of nodes. A heavy one is cut too, or a run might decode all its weights at once.

#include "core/run/segments.h"

#include <algorithm>
#include <unordered_set>

#include "core/run/heavy_weights.h"

namespace quantscope::inline run {
namespace {

using Groups = std::vector<std::vector<std::string>>;

constexpr size_t kMostOutputsUncut = 1000;
constexpr size_t kOutputsOfASegment = 100;
constexpr size_t kMostNodesUncut = 4000;
constexpr size_t kNodesOfAStretch = 300;
constexpr uint64_t kWeightsOfAStretch = 32 << 20;

struct Stretches {
  std::vector<size_t> of_node;
  std::unordered_set<std::string> varying;  ///< the tensors that depend on an input
};

Stretches find_stretches(const Graph& graph, bool by_nodes, bool by_weights) {
  Stretches found{.varying = {graph.inputs.begin(), graph.inputs.end()}};
  std::unordered_map<std::string, uint64_t> weights_behind;
  for (const auto& [name, tensor] : graph.constants) weights_behind[name] = tensor.size();
  size_t stretch = 0;
  size_t nodes = 0;
  uint64_t weights = 0;
  for (const Node& node : graph.nodes) {
    bool varies = false;
    uint64_t read = 0;
    for (const std::string& name : node.reads()) {
      varies |= found.varying.contains(name);
      read = std::max(read, weights_behind[name]);
    }
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      if (varies) found.varying.insert(name);
      weights_behind[name] = varies ? 0 : read;
    }
    if (!varies) read = 0;
    if ((by_nodes && nodes == kNodesOfAStretch) ||
        (by_weights && read > 0 && weights > 0 && weights + read > kWeightsOfAStretch)) {
      ++stretch;
      nodes = 0;
      weights = 0;
    }
    ++nodes;
    weights += read;
    found.of_node.push_back(stretch);
  }
  return found;
}

/// For each stretch of nodes, what is wanted of it and what later ones read. What follows from
/// constants alone is left for those to compute.
Groups by_stretch(const GraphIndex& index, const std::vector<std::string>& wanted, bool by_nodes,
                  bool by_weights) {
  const Graph needed = index.extract(wanted);
  const GraphIndex own(needed);
  const auto [of_node, varying] = find_stretches(needed, by_nodes, by_weights);
  Groups groups(of_node.empty() ? 0 : of_node.back() + 1);
  for (const Node& node : needed.nodes) {
    const size_t stretch = of_node[own.position(node)];
    for (const std::string& name : node.outputs) {
      const std::span<const Node* const> readers = own.readers(name);
      const bool crosses = varying.contains(name) && !readers.empty() &&
                           holds_numbers(needed, name) &&
                           of_node[own.position(*readers.back())] > stretch;
      if (crosses || own.is_output(name)) groups[stretch].push_back(name);
    }
  }
  return groups;
}

}  // namespace

Groups plan_segments(const GraphIndex& index, const std::vector<std::string>& wanted,
                     const RunOptions& options) {
  if (options.on_provider && !wanted.empty()) return {wanted};
  // A stretch may end between a quantizer and its layer, which would then not be fused.
  const bool is_huge = index.graph().nodes.size() > kMostNodesUncut && !options.fusion;
  const bool by_weights = is_heavy(index.graph()) && !options.fusion;
  const Groups stretches =
      is_huge || by_weights ? by_stretch(index, wanted, is_huge, by_weights) : Groups{wanted};
  const size_t most = !is_huge && wanted.size() > kMostOutputsUncut ? kOutputsOfASegment : SIZE_MAX;

  std::vector<std::string> all;
  for (const std::vector<std::string>& names : stretches)
    all.insert(all.end(), names.begin(), names.end());
  const std::vector<uint64_t> sizes = estimate_bytes(index.graph(), all);
  auto size = sizes.begin();
  Groups segments;
  for (const std::vector<std::string>& names : stretches) {
    uint64_t filled = 0;
    for (size_t i = 0; i < names.size(); ++i, ++size) {
      if (i == 0 || filled + *size > options.segment_bytes || segments.back().size() == most) {
        segments.emplace_back();
        filled = 0;
      }
      segments.back().push_back(names[i]);
      filled += *size;
    }
  }
  return segments;
}

}  // namespace quantscope::inline run
