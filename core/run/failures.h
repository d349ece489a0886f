#pragma once

#include <string>

#include "core/base/error.h"
#include "core/base/runtime.h"
#include "core/graph/graph.h"

namespace quantscope::inline run {

/// A runtime's failure as something that the user can act on.
InputError explain(const RuntimeError& error, const Model& model, const std::string& sample);

/// Calls `run`, and blames `model` if the runtime fails.
template <typename Run>
auto blaming(const Model& model, const std::string& sample, Run run) {
  try {
    return run();
  } catch (const RuntimeError& error) {
    throw explain(error, model, sample);
  }
}

/// What the runtime said, without the places in its source code.
std::string gist_of(const RuntimeError& error);

}  // namespace quantscope::inline run
