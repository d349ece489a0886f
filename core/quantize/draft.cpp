#include "core/quantize/draft.h"

#include "core/quantize/algorithms/balance_kernels.h"
#include "core/quantize/algorithms/bias_correction.h"
#include "core/quantize/encode.h"
#include "core/targets/settle.h"

namespace quantscope::quantize {

Draft make_draft(const QuantLayout& layout, const Recipe& recipe,
                 const calibrate::Statistics& for_ranges, const calibrate::Statistics& fitted,
                 const Workers& workers) {
  Draft draft{{recipe.source.model}};
  auto& [model, encodings] = draft.encoded;
  encode_activations(layout, recipe.source, for_ranges, workers, encodings);
  draft.widened_weights = encode_constants(layout, model.graph, workers, encodings);
  for (const size_t index : recipe.float_layers) {
    for (const std::string& name : encoded_by(layout.layers[index], layout, model.graph)) {
      encodings.tensors.erase(name);
    }
  }
  if (const targets::Target* target = layout.settings.scheme.target)
    targets::choose_with_room_for_biases(draft.encoded, *target);
  adjust_layers(layout.layers, recipe, layout.settings.scheme, fitted, draft);
  return draft;
}

void adjust_layers(const QuantizedLayers& layers, const Recipe& recipe, const Scheme& scheme,
                   const calibrate::Statistics& fitted, Draft& draft) {
  EncodedModel& encoded = draft.encoded;
  if (recipe.balances_kernels)
    draft.balanced_layers = balance_kernels(layers, scheme.weights, encoded);
  if (recipe.corrects_biases)
    draft.corrected_layers = correct_biases(layers, recipe.source, fitted, encoded);
  for (const QuantizedLayer& layer : layers) {
    if (layer.linear && !encode_bias(*layer.linear, encoded.model.graph, encoded.encodings)) {
      draft.float_biases.push_back(layer.linear->bias_name(encoded.model.graph));
    }
  }
}

std::vector<std::string> encoded_by(const QuantizedLayer& layer, const QuantLayout& layout,
                                    const Graph& graph) {
  std::vector<std::string> names;
  for (const size_t operand : layer.operands) {
    const std::string& name = layer.head(graph).input(operand);
    if (graph.constant(name)) names.push_back(name);
  }
  for (const RangeGroup& group : layout.groups) {
    if (std::ranges::count(group.tensors, layer.outputs[0]) == 0) continue;
    names.insert(names.end(), group.tensors.begin(), group.tensors.end());
  }
  return names;
}

}  // namespace quantscope::quantize
