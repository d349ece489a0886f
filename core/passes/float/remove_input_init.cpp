// A constant that is also listed among the inputs, as old exporters had to: the constant alone.
//
// That takes IR version 4. An older model gets version 7, as in ShapeShifter.

#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

void unlist(const PassContext& context) {
  for (const std::string& name : context.listed_constants)
    context.outcome.did({"took from the inputs", "initializer"}, name);
  context.listed_constants.clear();
  if (context.model.ir_version < 4) context.model.ir_version = 7;
}

}  // namespace

Pass remove_input_init() {
  return {.name = "remove_input_init",
          .summary = "Takes initializers off the list of inputs.",
          .looks_for = "initializer among its inputs",
          .prepare = always(unlist)};
}

}  // namespace quantscope::passes
