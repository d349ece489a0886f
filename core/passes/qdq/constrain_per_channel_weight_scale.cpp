// Where a weight's largest scale is over `maxmin_scale_ratio` times its smallest, the scales under
// a floor are raised to it. The floor is `min_w_scale` or, if adaptive, at least largest / ratio.
// The bias's scales grow by the same factors. Weights and bias keep their values, in new codes.
//
// It is for a Conv, ConvTranspose or Gemm with a scale for each channel.

#include <algorithm>

#include "core/graph/operators.h"
#include "core/passes/encoded.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

struct Settings {
  double least_scale = 1e-7;
  bool is_adaptive = false;
  double most_ratio = 1e6;
  bool adjusts_bias = true;
};

void constrain(Node& node, const Settings& settings, const EncodedContext& edited) {
  Outcome& outcome = edited.context.outcome;
  const std::vector<float> given = edited.find(node.input(1))->scales;
  const auto [least, most] = std::ranges::minmax(given);
  if (most <= settings.most_ratio * least)
    return outcome.left(node.label(), "its scales are within the ratio");
  const auto floor = static_cast<float>(
      std::max(settings.least_scale, settings.is_adaptive ? most / settings.most_ratio : 0));
  if (least >= floor) return outcome.left(node.label(), "none of its scales is under min_w_scale");

  for (float& scale : edited.own_encoding(node, 1).scales) scale = std::max(scale, floor);
  outcome.did({"raised the smallest scales of", "layer"}, node.label());
  const Encoding* bias = edited.find(node.input(2));
  if (!settings.adjusts_bias || !bias || !edited.graph().constant(node.input(2)) ||
      bias->scales.size() % given.size() != 0) {
    return;
  }
  const Encoding* input = edited.find(node.input(0));
  std::vector<float>& scales = edited.own_encoding(node, 2).scales;
  for (size_t c = 0; c < scales.size(); ++c) {
    const float old = given[c % given.size()];
    if (old >= floor) continue;
    // A scale of 0 gives no factor.
    scales[c] = old > 0 ? static_cast<float>(double{scales[c]} * floor / old)
                        : floor * (input ? input->scales[0] : 1);
  }
}

void constrain_all(const Settings& settings, const EncodedContext& edited) {
  for (Node& node : edited.graph().nodes) {
    const Encoding* weight = edited.find(node.input(1));
    if (has_bias_operand(node.op_type) && weight && !weight->per_tensor() &&
        weight->block_size == 0 && edited.graph().constant(node.input(1))) {
      constrain(node, settings, edited);
    }
  }
}

Rewrite prepare_constraint(const ConfigValue& options) {
  Settings settings;
  if (const ConfigValue* least = options.find("min_w_scale")) {
    settings.least_scale = least->number();
    if (settings.least_scale <= 0) throw least->error("it is no scale", "Give more than 0");
  }
  if (const ConfigValue* ratio = options.find("maxmin_scale_ratio")) {
    settings.most_ratio = ratio->number();
    if (settings.most_ratio < 1)
      throw ratio->error("no scales have such a ratio", "Give 1 or more");
  }
  if (const ConfigValue* adaptive = options.find("adaptive_min_w_scale"))
    settings.is_adaptive = adaptive->flag();
  if (const ConfigValue* adjusts = options.find("adjust_bias"))
    settings.adjusts_bias = adjusts->flag();
  return on_encodings(std::bind_front(constrain_all, settings));
}

}  // namespace

Pass constrain_per_channel_weight_scale() {
  return {.name = "constrain_per_channel_weight_scale",
          .summary = "Raises the smallest scales of a weight whose channels' scales lie far apart.",
          .looks_for = "Conv, ConvTranspose or Gemm with a scale for each channel",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .other_options = {{"min_w_scale", "1e-7"},
                            {"adaptive_min_w_scale", "false"},
                            {"maxmin_scale_ratio", "1e6"},
                            {"adjust_bias", "true"}},
          .prepare = prepare_constraint};
}

}  // namespace quantscope::passes
