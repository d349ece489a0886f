// 0.5 · x · (1 + erf(x / √2)) = Gelu(x), with the three factors in any order.
//
// It takes opset 20, and nothing else may read the steps in between.

#include <numbers>

#include "core/passes/passes.h"
#include "core/passes/pattern.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

std::vector<Pattern> gelu_forms() {
  using std::numbers::sqrt2;
  std::vector<Pattern> forms;
  for (const Pattern& scaled : {op("Div", {"x", sqrt2}), op("Mul", {"x", 1 / sqrt2})}) {
    const Pattern gate = op("Add", {op("Erf", {scaled}), 1.0});
    forms.push_back(op("Mul", {op("Mul", {"x", gate}), 0.5}));
    forms.push_back(op("Mul", {op("Mul", {"x", 0.5}), gate}));
    forms.push_back(op("Mul", {op("Mul", {gate, 0.5}), "x"}));
  }
  return forms;
}

void fuse_gelu_at(const Node& last, Rewriter& rewriter) {
  static const std::vector<Pattern> kForms = gelu_forms();
  if (const std::optional<Occurrence> found = match_to_fuse(kForms, last, rewriter))
    rewriter.finish("Gelu", {(*found)["x"]});
}

}  // namespace

Pass fuse_gelu() {
  return {.name = "fuse_gelu",
          .summary = "Fuses the formula of GELU, with its Erf, into one Gelu.",
          .looks_for = "0.5 * x * (1 + erf(x / sqrt 2))",
          .prepare = always(from_opset(20, each_node({"made", "Gelu node"}, fuse_gelu_at)))};
}

}  // namespace quantscope::passes
