#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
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
    std::optional<size_t> layer;  ///< its worst; nothing for an input that has no row
    std::string name;
    std::string label;  ///< the name, cut to fit
    size_t layers = 1;  ///< more if it is a folded block or module
    std::vector<size_t> readers;
    bool is_output = false;
  };

  /// Folds as the settings say, except for the groups with these names.
  LayerGraph(const Scene& scene, const std::set<std::string>& unfolded);

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<size_t>& inputs_of(size_t node) const { return inputs_[node]; }
  size_t node_of(size_t layer) const { return node_of_[layer]; }
  bool has_edges() const { return has_edges_; }

  ImVec2 size() const;
  size_t rank_of(size_t node) const { return layout_.nodes[node].rank; }
  ImVec2 centre_of(size_t node) const;
  /// From left to right.
  const std::vector<std::vector<size_t>>& ranks() const { return ranks_; }
  const std::vector<double>& lane_of(size_t node) const { return layout_.nodes[node].lane; }

 private:
  void add_nodes(const Scene& scene, const std::set<std::string>& unfolded);
  void add_labels();

  std::vector<Node> nodes_;
  std::vector<std::vector<size_t>> inputs_;
  std::vector<size_t> node_of_;
  bool has_edges_ = false;
  report::GraphLayout layout_;
  std::vector<std::vector<size_t>> ranks_;
};

}  // namespace quantscope::viewer
