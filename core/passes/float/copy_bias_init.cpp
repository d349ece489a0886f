// A constant that is the third operand of several nodes of the listed types: a copy for each but
// the first. A bias takes its scale from its layer, so no two layers can share one.

#include "core/passes/passes.h"
#include "core/passes/shared_constants.h"
#include "core/passes/steps.h"

namespace quantscope::passes {

Pass copy_bias_init() {
  static constexpr auto kOption = "shared_bias_op_types";
  return {.name = "copy_bias_init",
          .summary = "Gives each node of some types its own copy of a shared bias.",
          .looks_for = "bias that nodes of the listed types share",
          .main_option = {{kOption, "[Conv, ConvTranspose, Gemm]"}},
          .prepare = [](const ConfigValue& options) {
            return copy_shared_constants(operators_in(options.at(kOption)), 2);
          }};
}

}  // namespace quantscope::passes
