#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// The baseline beside the analysis: their results, and the selected layer in each.
std::unique_ptr<View> make_side_by_side();

}  // namespace quantscope::viewer
