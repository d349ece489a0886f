#pragma once

#include <vector>

#include "core/graph/document.h"
#include "core/passes/steps.h"

namespace quantscope {

/// A model after one pass. Models share the weights that a pass leaves alone.
struct Revision {
  const Pass* pass = nullptr;
  Outcome outcome;
  Model model;
};

struct History {
  Model original;
  std::vector<Revision> revisions;  ///< one for each step
  Document result;
};

/// Runs each step on the result of the one before. Throws InputError.
History apply_steps(Document document, const PassSteps& steps, const Host& host);

/// Whether the two take and give the same tensors.
bool has_same_ends(const Graph& a, const Graph& b);

}  // namespace quantscope
