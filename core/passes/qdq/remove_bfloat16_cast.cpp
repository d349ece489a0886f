// Cast(Cast(x, bfloat16), float) becomes x, which is then no longer rounded: a compiler for
// bfloat16 rounds by itself. A constant keeps its rounding, in a float32 copy named <name>_bf16.
//
// x must be a constant, or a node's float32 result that nothing else reads.

#include "core/passes/bfloat16.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

using enum ElementType;

void remove_pair(const Node& second, Rewriter& rewriter) {
  const GraphIndex& index = rewriter.index();
  const Node* first = casts_to(float32, second) ? index.producer(second.input(0)) : nullptr;
  if (!first || !casts_to(bfloat16, *first)) return;
  const std::string& source = first->input(0);
  if (const std::optional<Tensor> constant = constant_value(index, source)) {
    return rewriter.bypass(
        rewriter.named_constant(source + "_bf16", convert(convert(*constant, bfloat16), float32)));
  }
  if (rewriter.graph().element_type(source) != float32)
    return rewriter.leave("it is not known to start from float32");
  if (!index.producer(source)) return rewriter.leave("it rounds an input");
  if (!index.sole_reader(source)) return rewriter.leave("what it rounds has other readers");
  rewriter.bypass(source);
}

}  // namespace

Pass remove_bfloat16_cast() {
  return {.name = "remove_bfloat16_cast",
          .summary = "Removes a Cast to bfloat16 and the Cast back to float after it.",
          .looks_for = "Cast to bfloat16 and back",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .prepare = always(each_node({"removed", "Cast pair"}, remove_pair))};
}

}  // namespace quantscope::passes
