#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// Each layer's accumulated and isolated SQNR, in graph order; with `baseline`, that one's too.
std::unique_ptr<View> make_depth_chart(const Scene& scene, bool baseline);

}  // namespace quantscope::viewer
