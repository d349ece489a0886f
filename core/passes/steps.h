#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/passes/pass.h"

// From what the user wrote to passes that are ready to run. All of it throws InputError.

namespace quantscope::passes {

struct PassStep {
  const Pass* pass = nullptr;
  Rewrite rewrite;
};
using PassSteps = std::vector<PassStep>;

/// A map from passes to their options, or the name of a template.
PassSteps steps_in(const ConfigValue& passes);
/// Each word is a template, or NAME[:key=value]..., where naming a pass sets its flag.
PassSteps steps_in(std::span<const std::string> words, const std::string& flag);

/// Refuses a pass for quantized models if the model is none.
void check_stages(const PassSteps& steps, const Model& model);

/// The operators that an option lists. One that ONNX lacks is refused if it looks like a typo.
NameSet operators_in(const ConfigValue& option);

}  // namespace quantscope::passes
