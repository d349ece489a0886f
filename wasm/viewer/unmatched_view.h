#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// The tensors and files that have no counterpart, each with the reason. The search applies.
std::unique_ptr<View> make_unmatched_view();

}  // namespace quantscope::viewer
