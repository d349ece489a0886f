#pragma once

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// Where the two sides answer a text or a recording differently, with the changed words marked.
void draw_text_examples(Scene& scene);

}  // namespace quantscope::viewer
