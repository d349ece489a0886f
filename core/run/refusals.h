#pragma once

#include <string_view>

#include "core/base/runtime.h"

namespace quantscope::inline run {

/// Whether the fault lies with the runtime, which lacks an operator or an opset, and not the model.
inline bool lacks_an_operator(const RuntimeError& error) {
  const std::string_view said = error.what();
  for (const char* phrase : {"is not a registered", "No Op registered",
                             "Could not find an implementation", "is under development"}) {
    if (said.find(phrase) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace quantscope::inline run
