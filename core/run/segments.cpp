// A graph is cut where its wanted tensors would exceed the budget, and wherever it is so large that
// ONNX Runtime would take minutes to load it: that time grows faster than the square of the number
// of outputs, and of nodes.

#include "core/run/segments.h"

#include <algorithm>
#include <unordered_set>

namespace quantscope {
namespace {

using Groups = std::vector<std::vector<std::string>>;

constexpr size_t kMostOutputsUncut = 1000;
constexpr size_t kOutputsOfASegment = 100;
constexpr size_t kMostNodesUncut = 4000;
constexpr size_t kNodesOfAStretch = 300;

/// For each stretch of nodes, what is wanted of it and what later ones read. What follows from
/// constants alone is left for those to compute.
Groups by_stretch(const GraphIndex& index, const std::vector<std::string>& wanted) {
  const Graph needed = index.extract(wanted);
  const GraphIndex own(needed);
  std::unordered_set<std::string> varying(needed.inputs.begin(), needed.inputs.end());
  const auto stretch_of = [&](const Node* node) { return own.position(*node) / kNodesOfAStretch; };
  Groups groups(needed.nodes.size() / kNodesOfAStretch + 1);
  for (const Node& node : needed.nodes) {
    const bool varies =
        std::ranges::any_of(node.reads(), [&](const auto& name) { return varying.contains(name); });
    for (const std::string& name : node.outputs) {
      if (varies) varying.insert(name);
      const std::span<const Node* const> readers = own.readers(name);
      const bool crosses = varies && !readers.empty() && holds_numbers(needed, name) &&
                           stretch_of(readers.back()) > stretch_of(&node);
      if (crosses || own.is_output(name)) groups[stretch_of(&node)].push_back(name);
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
  const Groups stretches = is_huge ? by_stretch(index, wanted) : Groups{wanted};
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

}  // namespace quantscope
