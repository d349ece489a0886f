#pragma once

#include "core/diagnose/label_check.h"
#include "core/diagnose/remedy.h"
#include "core/search/context.h"

namespace quantscope::diagnose {

/// A comparison of two models that is to be explained.
struct DiagnoseRequest {
  search::Deployment deployment;
  Invocation invocation;
  const Samples& samples;  ///< fitting the reference
  bool splits_batches = false;
  bool has_data = true;                        ///< or else the samples are random
  const Samples* candidate_samples = nullptr;  ///< if they are prepared otherwise
  bool full_impact = false;                    ///< of every layer, on every sample
  std::optional<BetterInput> better_input;     ///< if the labels show one
};

/// Whether noise reaches the outputs of a judged analysis, so that causes are looked for.
bool calls_for_a_cause(const Analysis& analysis);

/// Adds impact, the ladder and findings to a judged analysis, or a note on why it cannot.
void diagnose(const DiagnoseRequest& request, Analysis& analysis, const Host& host);

/// What a quantized model shows by itself. None if it cannot be lifted.
std::vector<Finding> data_free_findings(const Model& quantized);

}  // namespace quantscope::diagnose
