#pragma once

#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// The inputs on which the outputs differ most. Choosing one shows its values in the inspector.
std::unique_ptr<View> make_samples_view();

}  // namespace quantscope::viewer
