#pragma once

#include <optional>

#include "wasm/viewer/workspace.h"

namespace quantscope::viewer {

/// What the page has on show. Its two files of bindings share it.
inline std::optional<Workspace> shown;

}  // namespace quantscope::viewer
