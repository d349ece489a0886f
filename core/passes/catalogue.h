#pragma once

#include <span>
#include <string>

#include "core/passes/pass.h"

namespace quantscope::passes {

std::span<const Pass> all_passes();
/// With or without "onnx_". Null if there is none.
const Pass* find_pass(std::string_view name);

/// The preprocessing that Quark's quantizer has for some of its schemes.
struct PassTemplate {
  std::vector<std::string> names;
  std::string passes;  ///< a map in YAML
};

std::span<const PassTemplate> all_templates();
/// In any case. Null if there is none.
const PassTemplate* find_template(std::string_view name);

}  // namespace quantscope::passes
