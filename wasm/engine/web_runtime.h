#pragma once

#include <emscripten/val.h>

#include <memory>
#include <string>

#include "core/base/runtime.h"

namespace quantscope::engine {

/// ONNX Runtime Web. `module` is an instance of its ort-wasm-simd-threaded.mjs with one thread,
/// which nothing else uses. Running out of its memory throws std::bad_alloc.
std::unique_ptr<Runtime> open_web_runtime(emscripten::val module, std::string version);

}  // namespace quantscope::engine
