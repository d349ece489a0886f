// x / sqrt(max(Σ x², ε)) = LpNormalization(x, p = 2), along the axis of the sum.
//
// The sum must be over one axis and keep it. LpNormalization has no ε, so that must be at most
// 1e-10: only vectors shorter than 1e-5 can tell. Nothing else may read the steps in between.

#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

constexpr double kLargestEpsilon = 1.001e-10;

void fuse_l2_norm_at(const Node& last, Rewriter& rewriter) {
  static const Pattern kLength =
      op("Sqrt", {op("Max", {op("ReduceSum", {op("Mul", {"x", "x"})}).named("sum"), "epsilon"})});
  static const std::vector<Pattern> kForms = {op("Mul", {"x", op("Reciprocal", {kLength})}),
                                              op("Div", {"x", kLength})};
  const std::optional<Occurrence> found = match_to_fuse(kForms, last, rewriter);
  if (!found) return;
  const GraphIndex& index = rewriter.index();
  const Node& sum = *index.producer((*found)["sum"]);
  const std::optional<std::vector<int64_t>> axes = reduced_axes(sum, index);
  if (!axes || axes->size() != 1 || !keeps_axes(sum))
    return rewriter.leave("its sum is not over one axis, with keepdims = 1");
  if (scalar_of((*found)["epsilon"], index).value_or(1) > kLargestEpsilon)
    return rewriter.leave("its epsilon is not negligible, and LpNormalization has none");
  rewriter.finish("LpNormalization", {(*found)["x"]}, {{"axis", axes->front()}, {"p", int64_t{2}}});
}

}  // namespace

Pass fuse_l2_norm() {
  return {.name = "fuse_l2_norm",
          .summary = "Fuses a division by a vector's length into one LpNormalization.",
          .looks_for = "x / sqrt(max(sum(x * x), epsilon))",
          .prepare = always(each_node({"made", "LpNormalization node"}, fuse_l2_norm_at))};
}

}  // namespace quantscope::passes
