#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "core/report/graph_layout.h"
#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// An analysis's layers and the inputs that feed them, laid out. Lengths are pixels at full size.
class LayerGraph {
 public:
  static constexpr ImVec2 kNodeSize = {184, 44};
  static constexpr float kRankHeight = 68;

  struct Node {
    std::optional<size_t> layer;  ///< nothing for an input that has no row
    std::string_view name;
    std::vector<size_t> readers;
    bool is_output = false;
  };

  explicit LayerGraph(const Scene& scene);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<size_t>& inputs_of(size_t node) const { return inputs_[node]; }
  size_t node_of(size_t layer) const { return first_layer_ + layer; }
  bool has_edges() const { return has_edges_; }

  ImVec2 size() const;
  size_t rank_of(size_t node) const { return layout_.nodes[node].rank; }
  ImVec2 centre_of(size_t node) const;
  /// From left to right.
  const std::vector<std::vector<size_t>>& ranks() const { return ranks_; }
  const std::vector<double>& lane_of(size_t node) const { return layout_.nodes[node].lane; }

 private:
  std::vector<Node> nodes_;
  std::vector<std::vector<size_t>> inputs_;
  size_t first_layer_ = 0;
  bool has_edges_ = false;
  report::GraphLayout layout_;
  std::vector<std::vector<size_t>> ranks_;
};

}  // namespace quantscope::viewer
