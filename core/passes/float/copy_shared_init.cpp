// A constant that several nodes of the listed types read: a copy for each use but the first, so
// that a quantizer can give each its own scale.

#include "core/passes/passes.h"
#include "core/passes/shared_constants.h"
#include "core/passes/steps.h"

namespace quantscope::passes {

Pass copy_shared_init() {
  static constexpr auto kOption = "shared_init_op_types";
  return {.name = "copy_shared_init",
          .summary = "Gives each node of some types its own copy of a shared initializer.",
          .looks_for = "initializer that nodes of the listed types share",
          .main_option = {{kOption, "[Conv, Gemm]"}},
          .prepare = [](const ConfigValue& options) {
            return copy_shared_constants(operators_in(options.at(kOption)), std::nullopt);
          }};
}

}  // namespace quantscope::passes
