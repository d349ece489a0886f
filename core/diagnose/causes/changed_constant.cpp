// A converter has changed one constant, as ONNX Runtime's float16 converter does when it clamps
// them. For a model with other weights throughout, see different_weights.cpp.

#include <algorithm>
#include <format>

#include "core/diagnose/causes.h"
#include "core/quantize/foreign_weights.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {

Hypothesis suspect_changed_constant(const CauseContext& context) {
  const quantize::EditablePair& models = context.models;
  Hypothesis hypothesis{.fixes = {{{quantize::EditKind::weights}}},
                        .advice = "That puts the reference's constant in its place.",
                        .shows_in_impact = false};
  NameSet biases;  // quantizers correct them on purpose
  for (const quantize::PairedLayer& layer : models.layers) {
    if (layer.linear) biases.insert(layer.linear->bias_name(context.graph()));
  }
  for (size_t at = 0; at < models.layers.size(); ++at) {
    const auto is_changed = [&](const std::string& name) {
      return !models.encoding(name) && !biases.contains(name) &&
             quantize::as_foreign(models, at, name);
    };
    const std::vector<std::string>& constants = context.layer(at).constants;
    const auto changed = std::ranges::find_if(constants, is_changed);
    if (changed == constants.end()) continue;
    const auto text_of = [&](const Graph& graph) {
      const Tensor& values = graph.constants.at(*changed);
      return values.size() == 1 ? std::format("is {:.4g}", values.values<float>()[0])
                                : "runs from " + range_text(targets::bounds_of(values));
    };
    hypothesis.suspects.push_back(
        {at,
         std::format("Its constant '{}' is no rounding of the reference's: it {}, and there it {}.",
                     *changed, text_of(models.given.model.graph), text_of(context.graph()))});
  }
  context.sort_by_isolated_error(hypothesis.suspects);
  return hypothesis;
}

}  // namespace quantscope::diagnose
