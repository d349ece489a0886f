#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// The selected layer, under tabs.
std::unique_ptr<View> make_inspector(const Scene& scene);

}  // namespace quantscope::viewer
