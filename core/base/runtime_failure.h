#pragma once

#include <new>
#include <string>

#include "core/base/runtime.h"

namespace quantscope::inline base {

/// Throws what a message of ONNX Runtime stands for. Running out of memory is std::bad_alloc, so
/// that it is not taken for a fault of the model or its inputs. All else is a RuntimeError.
[[noreturn]] inline void throw_runtime_failure(const std::string& message) {
  for (const char* sign : {"std::bad_alloc", "Failed to allocate memory"}) {
    if (message.find(sign) != std::string::npos) throw std::bad_alloc();
  }
  throw RuntimeError(message);
}

}  // namespace quantscope::inline base
