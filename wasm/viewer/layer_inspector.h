#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope {

/// The selected layer: the histograms of both sides, and all of its figures.
std::unique_ptr<View> make_layer_inspector();

}  // namespace quantscope
