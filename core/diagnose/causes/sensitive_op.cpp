// A Softmax yields many values far below one step, and a normalization divides by what it has
// squared. Both lose much in 8 bits, whatever their range.

#include <algorithm>
#include <format>

#include "core/diagnose/causes.h"
#include "core/quantize/normalizations.h"

namespace quantscope::diagnose {

Hypothesis suspect_sensitive_op(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{ranges}}, {{wide}}, {{to_float}}}};
  if (context.impacts.empty()) return {};
  const auto suspect = [&](const Node& node, std::string_view what) {
    const auto layer = context.models.layer_of.find(node.outputs[0]);
    if (layer == context.models.layer_of.end() || context.impacts[layer->second] == 0 ||
        std::ranges::count(hypothesis.suspects, layer->second, &Suspect::layer) > 0)
      return;
    hypothesis.suspects.push_back(
        {layer->second,
         std::format("It is {}, and quantizing it alone leaves the outputs {}.", what,
                     context.impact_text(layer->second)),
         context.layers_moved_to(layer->second)});
  };
  for (const quantize::Normalization& normalization :
       quantize::find_normalizations(context.index)) {
    for (const Node* node : normalization.nodes) {
      suspect(*node,
              normalization.nodes.size() == 1 ? "a normalization" : "part of a normalization");
    }
  }
  for (const Node& node : context.graph().nodes) {
    if (node.op_type.ends_with("Softmax")) suspect(node, "a Softmax");
  }
  return hypothesis;
}

}  // namespace quantscope::diagnose
