#include "core/encodings/quantized_graphs.h"

#include <algorithm>
#include <numeric>

#include "core/encodings/form.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/graph_index.h"

namespace quantscope::inline encodings {
namespace {

/// The places that have something quantized, at any depth.
std::vector<NestedPlace> quantized_places(const Graph& graph) {
  const std::vector<const Node*> holders = holders_in(graph);
  if (holders.empty()) return {};
  const auto is_decoded = [index = GraphIndex(graph)](const std::string& name) {
    return index.producer(name) && dequantizes(*index.producer(name));
  };
  std::vector<NestedPlace> places = nested_places(graph);
  std::erase_if(places, [&](const NestedPlace& place) {
    const Node& holder = *holders[place.node];
    const Node reader{.attributes = {{place.attribute, holder.attributes.at(place.attribute)}}};
    return form_of(graph_in(holder, place)) == Form::float32 &&
           std::ranges::none_of(reader.captures(), is_decoded);
  });
  return places;
}

}  // namespace

bool is_quantized_itself(Graph graph) {
  std::erase_if(graph.nodes, std::mem_fn(&Node::has_subgraphs));
  return form_of(graph) != Form::float32;
}

std::vector<NestedPath> quantized_paths(const Model& model) {
  std::vector<NestedPath> paths;
  for (const NestedPlace& place : quantized_places(model.graph)) {
    const Model part = detached(model, place);
    if (is_quantized_itself(part.graph)) paths.push_back({place});
    for (NestedPath& inner : quantized_paths(part)) {
      inner.insert(inner.begin(), place);
      paths.push_back(std::move(inner));
    }
  }
  return paths;
}

std::vector<Model> quantized_graphs(const Model& model) {
  std::vector<Model> parts;
  for (const NestedPath& path : quantized_paths(model))
    parts.push_back(std::accumulate(path.begin(), path.end(), model, detached));
  return parts;
}

Model edit_quantized_graphs(Model model, const std::function<Model(Model)>& edit) {
  for (const NestedPlace& place : quantized_places(model.graph)) {
    Model part = edit_quantized_graphs(detached(model, place), edit);
    if (is_quantized_itself(part.graph)) part = edit(std::move(part));
    model = with_nested(std::move(model), place, std::move(part));
  }
  return model;
}

}  // namespace quantscope::inline encodings
