#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/graph/graph.h"

namespace quantscope::inline graph {

/// Who writes and who reads each tensor of a graph, which must outlive the index unchanged.
class GraphIndex {
 public:
  explicit GraphIndex(const Graph& graph);

  const Graph& graph() const { return graph_; }
  /// Null for an input or a constant.
  const Node* producer(const std::string& tensor) const;
  size_t position(const Node& node) const { return graph_.position(node); }
  /// In graph order, each once.
  std::span<const Node* const> readers(const std::string& tensor) const;
  /// The readers that look at more than its shape.
  std::vector<const Node*> value_readers(const std::string& tensor) const;
  /// Null if several nodes read its values, or none does, or it is an output of the graph.
  const Node* sole_reader(const std::string& tensor) const;
  bool is_output(const std::string& tensor) const { return outputs_.contains(tensor); }

  /// The part of the graph that computes `outputs`. Tensors for which `is_given` holds become its
  /// inputs, as do those of the graph's own inputs that it needs.
  Graph extract(std::span<const std::string> outputs,
                const std::function<bool(const std::string&)>& is_given = nullptr) const;

 private:
  const Graph& graph_;
  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_map<std::string, std::vector<const Node*>> readers_;
  std::unordered_set<std::string> outputs_;
};

bool reads_shape_only(const Node& node);

}  // namespace quantscope::inline graph
