#include "core/graph/graph_index.h"

#include <algorithm>

namespace quantscope::inline graph {

bool reads_shape_only(const Node& node) {
  return node.op_type == "Shape" || node.op_type == "Size";
}

GraphIndex::GraphIndex(const Graph& graph)
    : graph_(graph), outputs_(graph.outputs.begin(), graph.outputs.end()) {
  producers_.reserve(graph.nodes.size());
  readers_.reserve(graph.nodes.size() + graph.constants.size());
  for (const Node& node : graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty()) producers_.emplace(output, &node);
    }
    const auto add_reader = [&](const std::string& input) {
      if (input.empty()) return;
      std::vector<const Node*>& readers = readers_[input];
      if (readers.empty() || readers.back() != &node) readers.push_back(&node);
    };
    std::ranges::for_each(node.inputs, add_reader);
    std::ranges::for_each(node.captures(), add_reader);
  }
}

const Node* GraphIndex::producer(const std::string& tensor) const {
  const auto found = producers_.find(tensor);
  return found == producers_.end() ? nullptr : found->second;
}

std::span<const Node* const> GraphIndex::readers(const std::string& tensor) const {
  const auto found = readers_.find(tensor);
  if (found == readers_.end()) return {};
  return found->second;
}

std::vector<const Node*> GraphIndex::value_readers(const std::string& tensor) const {
  std::vector<const Node*> nodes;
  for (const Node* node : readers(tensor)) {
    if (!reads_shape_only(*node)) nodes.push_back(node);
  }
  return nodes;
}

const Node* GraphIndex::sole_reader(const std::string& tensor) const {
  const std::vector<const Node*> nodes = value_readers(tensor);
  return nodes.size() == 1 && !is_output(tensor) ? nodes.front() : nullptr;
}

Graph GraphIndex::extract(std::span<const std::string> outputs,
                          const std::function<bool(const std::string&)>& is_given) const {
  Graph part{.outputs = {outputs.begin(), outputs.end()}};
  const auto copy_type = [&](const std::string& name) {
    if (const auto type = graph_.types.find(name); type != graph_.types.end()) {
      part.types.insert(*type);
    }
  };

  std::set<const Node*> needed;  // addresses within one vector: graph order
  std::vector<std::string> given;
  std::unordered_set<std::string> seen;
  for (std::vector<std::string> open = part.outputs; !open.empty();) {
    const std::string name = std::move(open.back());
    open.pop_back();
    if (!seen.insert(name).second) continue;
    copy_type(name);
    const Node* node = producer(name);
    if (const Tensor* constant = graph_.constant(name)) {
      part.constants.emplace(name, *constant);
    } else if (!node || (is_given && is_given(name))) {
      given.push_back(name);
    } else if (needed.insert(node).second) {
      std::ranges::move(node->reads(), std::back_inserter(open));
    }
  }

  // A node with several outputs may be needed for one while another is given.
  NameSet computed;
  for (const Node* node : needed) {
    part.nodes.push_back(*node);
    std::ranges::for_each(node->outputs, copy_type);
    computed.insert(node->outputs.begin(), node->outputs.end());
  }
  std::erase_if(given, [&](const std::string& name) { return computed.contains(name); });
  part.inputs = std::move(given);
  return part;
}

}  // namespace quantscope::inline graph
