#include "wasm/viewer/graph/layer_graph.h"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "core/base/strings.h"
#include "core/report/layer_names.h"
#include "wasm/viewer/style/theme.h"
#include "wasm/viewer/style/widgets.h"

namespace quantscope::viewer {
namespace {

/// The name of the block or module that the layer folds into. Empty if there is none.
std::string group_of(const LayerResult& layer, Folding folding) {
  if (folding == Folding::none) return "";
  if (folding == Folding::blocks) return layer.block ? std::format("block {}", *layer.block) : "";
  const size_t depth = std::to_underlying(folding) - std::to_underlying(Folding::blocks);
  std::vector<std::string> path =
      report::module_path(layer.node.contains('/') ? layer.node : layer.tensor);
  if (path.size() <= depth) return "";
  path.resize(depth);
  return join(path, ".");
}

}  // namespace

/// Only layers that follow each other fold together, so every edge still points down.
void LayerGraph::add_nodes(const Scene& scene, const std::set<std::string>& unfolded) {
  std::string last_group;
  for (size_t i = 0; const LayerResult& layer : scene.analysis.layers) {
    const std::string group = group_of(layer, scene.settings.folding);
    if (group.empty() || group != last_group || unfolded.contains(group)) {
      nodes_.push_back({.layer = i, .name = layer.tensor});
    } else {
      Node& node = nodes_.back();
      node.name = group;
      ++node.layers;
      if (scene.rank_of(i) < scene.rank_of(node.layer.value())) node.layer = i;
    }
    node_of_.push_back(nodes_.size() - 1);
    last_group = group;
    ++i;
  }
}

void LayerGraph::add_labels() {
  // With room to spare, as the text's size is rounded when the graph is zoomed.
  constexpr float kWidth = kNodeSize.x - 30;
  std::vector<std::string_view> names;
  for (const Node& node : nodes_) names.push_back(node.name);
  ImGui::PushFont(nullptr, kSmallSize);
  for (size_t node = 0; std::string& label : fitted(names, kWidth))
    nodes_[node++].label = std::move(label);
  ImGui::PopFont();
}

LayerGraph::LayerGraph(const Scene& scene, const std::set<std::string>& unfolded) {
  const std::vector<LayerResult>& layers = scene.analysis.layers;
  std::map<std::string_view, size_t> graph_inputs;
  for (const LayerResult& layer : layers) {
    for (const std::string& input : layer.inputs) {
      if (!scene.find_layer(input) && graph_inputs.emplace(input, nodes_.size()).second)
        nodes_.push_back({.name = input});
    }
  }
  add_nodes(scene, unfolded);
  add_labels();
  inputs_.resize(nodes_.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    const size_t node = node_of(i);
    for (const std::string& input : layers[i].inputs) {
      const std::optional<size_t> layer = scene.find_layer(input);
      const size_t source = layer ? node_of(*layer) : graph_inputs.at(input);
      if (source >= node || std::ranges::contains(inputs_[node], source)) continue;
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
