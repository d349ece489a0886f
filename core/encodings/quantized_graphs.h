#pragma once

#include <functional>
#include <vector>

#include "core/graph/nested.h"

namespace quantscope::inline encodings {

/// From the main graph inwards.
using NestedPath = std::vector<NestedPlace>;

/// Whether the graph has quantizers or computes in float16, apart from the graphs within it.
bool is_quantized_itself(Graph graph);

/// The nested graphs for which that holds once they are `detached`, at any depth. Each comes before
/// those within it.
std::vector<NestedPath> quantized_paths(const Model& model);

/// Those graphs, each as a model of its own.
std::vector<Model> quantized_graphs(const Model& model);

/// The model with each of those graphs as `edit` returns it.
Model edit_quantized_graphs(Model model, const std::function<Model(Model)>& edit);

}  // namespace quantscope::inline encodings
