// Clip(x, low, high) becomes Relu(x), and so loses both bounds: a ReLU6 has no cap any more.
//
// low must be constant, and 0 or more.

#include <cmath>

#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

void to_relu(const Node& clip, Rewriter& rewriter) {
  if (!clip.is("Clip")) return;
  const std::optional<double> low = clip.input(1).empty()
                                        ? clip.get("min", -INFINITY)
                                        : scalar_of(clip.input(1), rewriter.index());
  if (!low) return rewriter.leave("its lower bound is not constant");
  if (*low < 0) return rewriter.leave("it lets negative values through");
  if (is_integer(rewriter.graph().element_type(clip.input(0))))
    return rewriter.leave("it limits integers");
  rewriter.finish("Relu", {clip.input(0)});
}

}  // namespace

Pass convert_clip_to_relu() {
  return {.name = "convert_clip_to_relu",
          .summary = "Turns a Clip from 0 or above into Relu, which has no upper bound.",
          .looks_for = "Clip",
          .effect = Effect::changes_function,
          .prepare = always(each_node({"converted", "Clip node"}, to_relu))};
}

}  // namespace quantscope::passes
