// With μ = GlobalAveragePool(x) and k = γ / sqrt(GlobalAveragePool((x − μ)²) + ε):
// x · k + (β − μ · k) = InstanceNormalization(x, γ, β). This is how TensorFlow's is exported.
//
// γ and β must be constants with one value for each channel, and nothing else may read the steps in
// between.

#include "core/graph/constants.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

std::vector<Pattern> instance_norm_forms() {
  const Pattern mean = op("GlobalAveragePool", {"x"});
  const Pattern centred = op("Sub", {"x", mean});
  std::vector<Pattern> forms;
  for (const Pattern& square : {op("Mul", {centred, centred}), op("Pow", {centred, 2.0})}) {
    const Pattern spread = op("Sqrt", {op("Add", {op("GlobalAveragePool", {square}), "epsilon"})});
    const Pattern gain = op("Mul", {op("Reciprocal", {spread}), "gamma"});
    forms.push_back(
        op("Add", {op("Mul", {"x", gain}), op("Sub", {"beta", op("Mul", {mean, gain})})}));
  }
  return forms;
}

/// As a vector, if it is [1, C, 1, …] or [C, 1, …] for an input of this shape.
std::optional<Tensor> per_channel(const std::string& name, const Shape* input,
                                  const GraphIndex& index) {
  const std::optional<Tensor> value = constant_value(index, name);
  if (!value || !input || input->size() < 3) return std::nullopt;
  const auto channels = static_cast<int64_t>(value->size());
  Shape expected(input->size(), 1);
  expected[1] = channels;
  const bool fits =
      value->shape() == expected || value->shape() == Shape(expected.begin() + 1, expected.end());
  const bool is_for_each = (*input)[1] == channels || ((*input)[1] == kDynamic && channels > 1);
  return fits && is_for_each ? std::optional(value->reshaped({channels})) : std::nullopt;
}

void fuse_instance_norm_at(const Node& last, Rewriter& rewriter) {
  static const std::vector<Pattern> kForms = instance_norm_forms();
  const std::optional<Occurrence> found = match_to_fuse(kForms, last, rewriter);
  if (!found) return;
  const GraphIndex& index = rewriter.index();
  const Shape* shape = rewriter.graph().shape((*found)["x"]);
  const std::optional<Tensor> gamma = per_channel((*found)["gamma"], shape, index);
  const std::optional<Tensor> beta = per_channel((*found)["beta"], shape, index);
  const std::optional<double> epsilon = scalar_of((*found)["epsilon"], index);
  if (!gamma || !beta || !epsilon)
    return rewriter.leave("it lacks a constant epsilon, or a scale and a shift for each channel");
  rewriter.finish(
      "InstanceNormalization",
      {(*found)["x"], rewriter.constant("gamma", *gamma), rewriter.constant("beta", *beta)},
      {{"epsilon", static_cast<float>(*epsilon)}});
}

}  // namespace

Pass fuse_instance_norm() {
  return {
      .name = "fuse_instance_norm",
      .summary = "Fuses a normalization by two global pools into one InstanceNormalization.",
      .looks_for = "normalization by two GlobalAveragePool nodes",
      .prepare = always(each_node({"made", "InstanceNormalization node"}, fuse_instance_norm_at))};
}

}  // namespace quantscope::passes
