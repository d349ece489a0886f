#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// A heat map of the impact, with a column for each block and a row for each role. Null unless
/// layers in blocks have an impact.
std::unique_ptr<View> make_blocks_view(const Scene& scene);

}  // namespace quantscope::viewer
