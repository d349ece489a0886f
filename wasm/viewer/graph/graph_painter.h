#pragma once

#include <optional>
#include <span>

#include "wasm/viewer/graph/layer_graph.h"
#include "wasm/viewer/metrics.h"

namespace quantscope::viewer {

/// Which part of the graph is on show.
struct Camera {
  Rectangle screen;
  ImVec2 centre;  ///< in the graph
  float scale = 1;

  ImVec2 to_screen(ImVec2 point) const {
    return (point - centre) * scale + (screen.min + screen.max) / 2;
  }
  ImVec2 to_graph(ImVec2 point) const {
    return (point - (screen.min + screen.max) / 2) / scale + centre;
  }
};

/// Draws what the camera sees, in as much detail as its scale allows. `ratings` is by layer.
/// Returns the node under the pointer.
std::optional<size_t> paint_graph(Scene& scene, const LayerGraph& graph,
                                  std::span<const std::optional<Rating>> ratings,
                                  const Camera& camera);

}  // namespace quantscope::viewer
