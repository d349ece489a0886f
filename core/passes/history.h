#pragma once

#include <vector>

#include "core/graph/onnx/document.h"
#include "core/passes/steps.h"

namespace quantscope::passes {

/// A model after one pass. Models share the weights that a pass leaves alone.
struct Revision {
  const Pass* pass = nullptr;
  Outcome outcome;
  Model model;
};

struct History {
  Model original;
  std::vector<Revision> revisions;  ///< one for each step that ran
  Document result;
  /// What the runtime said if it failed within the next step, for which an earlier one may be to
  /// blame.
  std::optional<RuntimeError> stopped_by;
};

/// Runs each step on the result of the one before. Throws InputError.
History apply_steps(Document document, const PassSteps& steps, const Host& host);

/// Whether the two take and give the same tensors.
bool has_same_ends(const Graph& a, const Graph& b);

}  // namespace quantscope::passes
