#include "core/graph/transformer/masks.h"

#include <algorithm>

#include "core/graph/operators.h"
#include "core/graph/transformer/input_roles.h"

namespace quantscope::inline graph {
namespace {

bool is_mask(const Tensor* constant) {
  if (!constant || constant->type() != ElementType::float32) return false;
  const std::span<const float> values = constant->values<float>();
  const auto shuts_out = [](float value) { return value <= kMildestMask; };
  return std::ranges::all_of(values, [&](float value) { return value == 0 || shuts_out(value); }) &&
         std::ranges::any_of(values, shuts_out);
}

/// Some models turn their mask into 0 and −1, and multiply that by a large positive number.
NameSet scaled_masks(const Graph& graph) {
  NameSet of_mask;
  for (const std::string& input : graph.inputs) {
    const Shape* shape = graph.shape(input);
    if (role_of_input(input, graph.element_type(input), shape ? shape->size() : 0) ==
        InputRole::attention_mask)
      of_mask.insert(input);
  }
  const auto is_large = [&](const std::string& name) {
    const Tensor* factor = graph.constant(name);
    return factor && factor->type() == ElementType::float32 && factor->size() == 1 &&
           factor->values<float>()[0] >= -kMildestMask;
  };
  NameSet scaled;
  for (const Node& node : graph.nodes) {
    const auto is_of_mask = [&](const std::string& name) { return of_mask.contains(name); };
    const auto is_known = [&](const std::string& name) {
      return is_of_mask(name) || graph.constant(name);
    };
    if (std::ranges::none_of(node.inputs, is_of_mask) ||
        !std::ranges::all_of(node.inputs, is_known))
      continue;
    of_mask.insert(node.outputs[0]);
    if (node.is("Mul") && std::ranges::any_of(node.inputs, is_large))
      scaled.insert(node.outputs[0]);
  }
  return scaled;
}

}  // namespace

NameSet masked_tensors(const Graph& graph) {
  NameSet masked = scaled_masks(graph);
  for (const auto& [name, constant] : graph.constants) {
    if (is_mask(&constant)) masked.insert(name);
  }
  const auto is_masked = [&](const std::string& name) { return masked.contains(name); };
  for (const Node& node : graph.nodes) {
    // As the lower bound of a Max or the padding of a pool, it never shows in the result.
    const bool passes_on =
        (moves_elements(node.op_type) && is_masked(node.input(0))) ||
        (is_one_of(node.op_type,
                   {"Add", "Sub", "Mul", "Div", "Where", "Cast", "Trilu", "Concat"}) &&
         std::ranges::any_of(node.inputs, is_masked)) ||
        (node.op_type == "Max" && is_masked(node.input(0)) && !graph.constant(node.input(0)));
    if (passes_on || (node.is("ConstantOfShape") && is_mask(node.find<Tensor>("value")))) {
      masked.insert(node.outputs[0]);
    }
  }
  return masked;
}

}  // namespace quantscope::inline graph
