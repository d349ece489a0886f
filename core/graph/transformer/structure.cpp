#include "core/graph/transformer/structure.h"

#include <algorithm>

#include "core/graph/operators.h"
#include "core/graph/transformer/input_roles.h"

namespace quantscope::inline graph {
namespace {

/// Whether a product of two activations lies so few layers away along these edges.
bool reaches_a_product(size_t from, std::vector<size_t> Layer::* edges, int steps,
                       const std::vector<Layer>& layers) {
  return steps > 0 && std::ranges::any_of(layers[from].*edges, [&](size_t next) {
           const Layer& layer = layers[next];
           if (is_one_of(layer.op_type(), {"MatMul", "Einsum"})) return layer.inputs.size() == 2;
           return reaches_a_product(next, edges, steps - 1, layers);
         });
}

void mark_auxiliary(std::vector<Layer>& layers, const Graph& model) {
  for (Layer& layer : layers) {
    if (layer.is_input()) {
      const Shape* shape = model.shape(layer.tensor);
      layer.is_auxiliary = role_of_input(layer.tensor, model.element_type(layer.tensor),
                                         shape ? shape->size() : 0) != InputRole::data;
      continue;
    }
    const bool looks_up = layer.op_type().ends_with("EmbedLayerNormalization") ||
                          (layer.op_type() == "Gather" && !layer.constants.empty() &&
                           layer.constants[0] == layer.head().input(0));
    layer.is_auxiliary = !looks_up && std::ranges::all_of(layer.inputs, [&](size_t input) {
      return layers[input].is_auxiliary;
    });
  }
}

}  // namespace

const Shape* weight_shape_of(const Layer& layer, const Graph& lifted) {
  if (layer.is_input() || layer.is_auxiliary ||
      !(multiplies_matrices(layer.op_type()) || layer.op_type() == "Attention"))
    return nullptr;
  const std::string& weight = layer.head().input(1);
  return std::ranges::count(layer.constants, weight) > 0 ? lifted.shape(weight) : nullptr;
}

bool is_attention(size_t layer, const std::vector<Layer>& layers) {
  constexpr int kFarthest = 6;
  const std::string_view op = layers[layer].op_type();
  return op.ends_with("Attention") ||
         (op == "Softmax" && reaches_a_product(layer, &Layer::inputs, kFarthest, layers) &&
          reaches_a_product(layer, &Layer::readers, kFarthest, layers));
}

bool is_normalization(const Layer& layer) {
  const std::string_view op = layer.last_step ? layer.whole_op_type : layer.op_type();
  return op.ends_with("LayerNormalization") || op == "RMSNormalization";
}

void find_structure(std::vector<Layer>& layers, const Graph& lifted, const Graph& model) {
  bool is_transformer = false;
  for (size_t at = 0; at < layers.size(); ++at) is_transformer |= is_attention(at, layers);
  if (is_transformer) {
    mark_auxiliary(layers, model);
    join_steps(layers, lifted);
  }
  find_blocks(layers, lifted);
  name_roles(layers, lifted);
}

}  // namespace quantscope::inline graph
