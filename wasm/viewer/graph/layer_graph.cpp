#include "wasm/viewer/graph/layer_graph.h"

#include <algorithm>
#include <map>

namespace quantscope::viewer {

LayerGraph::LayerGraph(const Scene& scene) {
  const std::vector<LayerResult>& layers = scene.analysis.layers;
  std::map<std::string_view, size_t> graph_inputs;
  for (const LayerResult& layer : layers) {
    for (const std::string& input : layer.inputs) {
      if (!scene.find_layer(input) && graph_inputs.emplace(input, nodes_.size()).second)
        nodes_.push_back({.name = input});
    }
  }
  first_layer_ = nodes_.size();
  inputs_.resize(first_layer_ + layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    const size_t node = nodes_.size();
    nodes_.push_back({.layer = i, .name = layers[i].tensor});
    for (const std::string& input : layers[i].inputs) {
      const std::optional<size_t> layer = scene.find_layer(input);
      const size_t source = layer ? node_of(*layer) : graph_inputs.at(input);
      if (source >= node || std::ranges::count(inputs_[node], source) > 0) continue;
      inputs_[node].push_back(source);
      nodes_[source].readers.push_back(node);
      has_edges_ = true;
    }
  }
  for (const OutputResult& output : scene.analysis.outputs) {
    if (const auto layer = scene.find_layer(output.name)) nodes_[node_of(*layer)].is_output = true;
  }

  layout_ = report::lay_out(inputs_, {.node = kNodeSize.x + 20, .lane = 16});
  ranks_.resize(layout_.ranks);
  for (size_t node = 0; node < nodes_.size(); ++node) ranks_[rank_of(node)].push_back(node);
  for (std::vector<size_t>& rank : ranks_) {
    std::ranges::sort(rank, {}, [&](size_t node) { return layout_.nodes[node].x; });
  }
}

ImVec2 LayerGraph::size() const {
  return {static_cast<float>(layout_.width), static_cast<float>(layout_.ranks) * kRankHeight};
}

ImVec2 LayerGraph::centre_of(size_t node) const {
  return {static_cast<float>(layout_.nodes[node].x),
          (static_cast<float>(rank_of(node)) + 0.5F) * kRankHeight};
}

}  // namespace quantscope::viewer
