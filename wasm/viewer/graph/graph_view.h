#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// The layers as a graph, coloured by a metric. It is laid out when it is first shown.
std::unique_ptr<View> make_graph_view(const Scene& scene);

}  // namespace quantscope::viewer
