// With d = x − mean(x): d / sqrt(mean(d²) + ε) · γ + β = LayerNormalization(x, γ, β). γ and β may
// be missing.
//
// It takes opset 17. Both means must be over the same last axes and keep them, γ and β must be
// constant along the others, and nothing else may read the steps in between.

#include <algorithm>

#include "core/graph/constants.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"
#include "core/passes/rewriter.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

/// The longest first.
std::vector<Pattern> layer_norm_forms() {
  const Pattern centred = op("Sub", {"x", op("ReduceMean", {"x"}).named("mean")});
  std::vector<Pattern> plain;
  for (const Pattern& square : {op("Pow", {centred, 2.0}), op("Mul", {centred, centred})}) {
    const Pattern spread =
        op("Sqrt", {op("Add", {op("ReduceMean", {square}).named("variance"), "epsilon"})});
    plain.push_back(op("Div", {centred, spread}));
    plain.push_back(op("Mul", {centred, op("Reciprocal", {spread})}));
  }
  std::vector<Pattern> forms;
  for (const Pattern& form : plain)
    forms.push_back(op("Add", {op("Mul", {form, "gamma"}), "beta"}));
  for (const Pattern& form : plain) forms.push_back(op("Mul", {form, "gamma"}));
  forms.insert(forms.end(), plain.begin(), plain.end());
  return forms;
}

struct Norm {
  Occurrence found;
  Shape shape;  ///< of the axes that it normalizes
  float epsilon = 0;
};

/// The constant under that shape, if it has it but for ones in front.
std::optional<Tensor> parameter(const std::string& name, const Shape& shape, size_t most_axes,
                                const GraphIndex& index) {
  const std::optional<Tensor> value = constant_value(index, name);
  if (!value || value->rank() > most_axes || value->rank() < shape.size() ||
      value->size() != element_count(shape) ||
      !std::equal(shape.rbegin(), shape.rend(), value->shape().rbegin())) {
    return std::nullopt;
  }
  return value->reshaped(shape);
}

/// Where inference has lost x's sizes, γ tells them.
std::optional<Shape> normalized_shape(const Occurrence& found, size_t axes, const Graph& graph) {
  for (const char* witness : {"x", "gamma"}) {
    const Shape* shape = found.has(witness) ? graph.shape(found[witness]) : nullptr;
    if (!shape || shape->size() < axes) continue;
    Shape last(shape->end() - static_cast<ptrdiff_t>(axes), shape->end());
    if (std::ranges::min(last) > 0 && element_count(last) > 1) return last;
  }
  return std::nullopt;
}

std::optional<Norm> norm_in(const Pattern& form, const Node& last, const GraphIndex& index) {
  const std::optional<Occurrence> found = match({&form, 1}, last, index);
  if (!found) return std::nullopt;
  const Node& mean = *index.producer((*found)["mean"]);
  const Node& variance = *index.producer((*found)["variance"]);
  const std::optional<std::vector<int64_t>> axes = reduced_axes(mean, index);
  const std::optional<double> epsilon = scalar_of((*found)["epsilon"], index);
  if (!axes || axes->empty() || axes->front() != -std::ssize(*axes) || !epsilon ||
      reduced_axes(variance, index) != axes || !keeps_axes(mean) || !keeps_axes(variance)) {
    return std::nullopt;
  }
  const std::optional<Shape> shape = normalized_shape(*found, axes->size(), index.graph());
  if (!shape) return std::nullopt;
  const size_t rank = rank_of(index.graph(), (*found)["x"]).value_or(axes->size());
  for (const char* name : {"gamma", "beta"}) {
    if (found->has(name) && !parameter((*found)[name], *shape, rank, index)) return std::nullopt;
  }
  return Norm{*found, *shape, static_cast<float>(*epsilon)};
}

const std::vector<Pattern>& forms() {
  static const std::vector<Pattern> kForms = layer_norm_forms();
  return kForms;
}

std::optional<Norm> norm_ending_in(const Node& last, const GraphIndex& index) {
  for (const Pattern& form : forms()) {
    if (std::optional<Norm> norm = norm_in(form, last, index)) return norm;
  }
  return std::nullopt;
}

void fuse_layer_norm_at(const Node& last, Rewriter& rewriter) {
  const GraphIndex& index = rewriter.index();
  const std::optional<Norm> norm = norm_ending_in(last, index);
  if (!norm) {
    if (match(std::span(forms()).last(forms().size() / 3), last, index))
      rewriter.leave("it is not known to normalize the last axes, by their sizes and a constant ε");
    return;
  }
  const Node* next = index.sole_reader(last.outputs[0]);
  if (next && norm_ending_in(*next, index)) return;
  const Occurrence& found = norm->found;
  if (!found.exposed.empty()) return rewriter.leave("'" + found.exposed + "' has other readers");

  std::vector<std::string> inputs = {found["x"]};
  for (const char* name : {"gamma", "beta"}) {
    if (!found.has(name)) continue;
    const bool fits = rank_of(rewriter.graph(), found[name]) == norm->shape.size();
    inputs.push_back(fits
                         ? found[name]
                         : rewriter.constant(
                               name, parameter(found[name], norm->shape, SIZE_MAX, index).value()));
  }
  if (inputs.size() == 1) {
    const Tensor ones = Tensor::of(norm->shape, std::vector(element_count(norm->shape), 1.0F));
    const ElementType type = constant_value(index, found["epsilon"]).value().type();
    inputs.push_back(rewriter.constant("gamma", convert(ones, type)));
  }
  rewriter.finish("LayerNormalization", inputs,
                  {{"axis", int64_t{-std::ssize(norm->shape)}}, {"epsilon", norm->epsilon}});
}

}  // namespace

Pass fuse_layer_norm() {
  return {.name = "fuse_layer_norm",
          .summary = "Fuses a mean, a variance, a scale and a shift into one LayerNormalization.",
          .looks_for = "(x - mean) / sqrt(variance + epsilon)",
          .prepare = always(
              from_opset(17, each_node({"made", "LayerNormalization node"}, fuse_layer_norm_at)))};
}

}  // namespace quantscope::passes
