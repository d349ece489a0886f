#pragma once

#include <string>

#include "core/analysis/diagnosis.h"
#include "core/quantize/plan.h"

namespace quantscope::diagnose {

/// What a remedy's arguments have to name besides the plan, as the user would write it.
struct Invocation {
  std::string quantized;  ///< the path of the model to amend
  std::string target;
  bool fusion = false;
  /// In a model of several parts, an edit without a layer would change the other parts too.
  bool names_layers = false;
};

/// In words, as arguments of `quantize`, and as XSlim's config for the same cause.
Remedy remedy_for(const quantize::QuantPlan& plan, std::string_view cause,
                  const quantize::EditablePair& models, const Invocation& invocation);

}  // namespace quantscope::diagnose
