#include "core/diagnose/remedy.h"

#include <nlohmann/json.hpp>

#include <format>

#include "core/base/strings.h"

namespace quantscope::diagnose {
namespace {

using Json = nlohmann::ordered_json;
using enum quantize::EditKind;

/// XSlim starts from the float model, and has no 16 bits: it can only leave a node in float.
void add_xslim_setting(const quantize::PlanEdit& edit, std::string_view cause,
                       const quantize::EditablePair& models, Json& config) {
  const quantize::PairedLayer* layer =
      edit.layer == quantize::PlanEdit::kEverywhere ? nullptr : &models.layers[edit.layer];
  const auto quantization = [&]() -> Json& { return config["quantization_parameters"]; };
  const quantize::EditKind kind = edit.kind;
  if (kind == ranges || kind == min_max) {
    const char* method = cause == "outlier-range" ? "percentile" : "default";
    if (kind == min_max) method = "minmax";
    if (!layer || layer->inputs.empty()) {
      config["calibration_parameters"]["calibration_type"] = method;
    } else {
      quantization()["custom_setting"].push_back({{"input_names", layer->inputs},
                                                  {"output_names", Json::array({layer->name})},
                                                  {"calibration_type", method}});
    }
  } else if (kind == wide || kind == to_float) {
    if (layer && !layer->inputs.empty()) {
      quantization()["ignore_op_names"].push_back(layer->node);
    } else {
      quantization()["precision_level"] = 2;
    }
  } else {
    Json& level = quantization()["finetune_level"];
    level = std::max(level.is_null() ? 1 : level.get<int>(), kind == rounding ? 3 : 1);
  }
}

}  // namespace

Remedy remedy_for(const quantize::QuantPlan& plan, std::string_view cause,
                  const quantize::EditablePair& models, const Invocation& invocation) {
  Remedy remedy{describe(plan, models) + ".", {"--amend", invocation.quantized}};
  remedy.summary[0] = static_cast<char>(std::toupper(remedy.summary[0]));
  if (!invocation.target.empty())
    remedy.args.insert(remedy.args.end(), {"--target", invocation.target});
  if (invocation.fusion) remedy.args.insert(remedy.args.end(), {"--fusion", "on"});
  for (const std::string& word : quantize::words_for(plan, models, invocation.names_layers))
    remedy.args.insert(remedy.args.end(), {"--remedy", word});

  Json config = Json::object();
  for (const quantize::PlanEdit& edit : plan) add_xslim_setting(edit, cause, models, config);
  remedy.xslim = config.dump(-1, ' ', false, Json::error_handler_t::replace);
  return remedy;
}

}  // namespace quantscope::diagnose
