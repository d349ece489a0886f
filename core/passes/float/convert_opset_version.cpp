// Every node in the form that another opset has for it, by ONNX's own converter.
//
// The converter must know the way for each operator, which it rarely does downwards.

#include <format>

#include "core/graph/onnx/opset.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

Rewrite prepare_opset_conversion(const ConfigValue& options) {
  const ConfigValue& option = options.at("target_opset_version");
  const int64_t target = option.integer();
  if (target < 1 || target > newest_opset()) {
    throw option.error(std::format("there is no opset {}", target),
                       std::format("Give 1 to {}", newest_opset()));
  }
  return [target](const PassContext& context) {
    const int64_t present = opset_of(context.model);
    if (present == target) return context.outcome.decline(std::format("it has opset {}", target));
    convert_opset(context.model, target);
    context.outcome.did_all(std::format("went from opset {} to {}", present, target), 1);
  };
}

}  // namespace

Pass convert_opset_version() {
  return {.name = "convert_opset_version",
          .summary = "Converts the model to another opset.",
          .main_option = {{"target_opset_version", "21"}},
          .prepare = prepare_opset_conversion};
}

}  // namespace quantscope::passes
