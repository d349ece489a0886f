#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope {

/// Accumulated and isolated error, layer after layer. Left and right step through the layers.
std::unique_ptr<View> make_depth_chart(const Analysis& analysis);

}  // namespace quantscope
