#include "core/diagnose/prescription.h"

#include <nlohmann/json.hpp>

#include <format>

#include "core/base/strings.h"

namespace quantscope {
namespace {

using Json = nlohmann::ordered_json;
using enum Treatment;

std::string clause_for(Treatment treatment, const std::string& where) {
  switch (treatment) {
    case activation: return "put back the activation of " + where;
    case equalization: return "equalize the channels of " + where;
    case ranges: return "calibrate " + where + " anew";
    case min_max: return "calibrate " + where + " by min/max";
    case weights: return "encode the weights of " + where + " anew";
    case per_channel: return "give the weights of " + where + " a scale for each channel";
    case eight_bits: return "give the weights of " + where + " 8 bits";
    case seven_bits: return "keep the weights of " + where + " within 7 bits";
    case biases: return "correct the biases of " + where;
    case rounding: return "tune the rounding of " + where;
    case wide: return "give the results of " + where + " 16 bits";
    case to_float: return "keep " + where + " in float";
    case settling: break;
  }
  return "choose encodings that the target keeps";
}

/// XSlim starts from the float model, and has no 16 bits: it can only leave a node in float.
void add_xslim_setting(const Amendment& amendment, std::string_view cause, const Specimen& specimen,
                       Json& config) {
  const Site* site =
      amendment.site == Amendment::kEverywhere ? nullptr : &specimen.sites[amendment.site];
  const auto quantization = [&]() -> Json& { return config["quantization_parameters"]; };
  const Treatment treatment = amendment.treatment;
  if (treatment == ranges || treatment == min_max) {
    const char* method = cause == "outlier-range" ? "percentile" : "default";
    if (treatment == min_max) method = "minmax";
    if (!site || site->inputs.empty()) {
      config["calibration_parameters"]["calibration_type"] = method;
    } else {
      quantization()["custom_setting"].push_back({{"input_names", site->inputs},
                                                  {"output_names", Json::array({site->name})},
                                                  {"calibration_type", method}});
    }
  } else if (treatment == wide || treatment == to_float) {
    if (site && !site->inputs.empty()) {
      quantization()["ignore_op_names"].push_back(site->node);
    } else {
      quantization()["precision_level"] = 2;
    }
  } else {
    Json& level = quantization()["finetune_level"];
    level = std::max(level.is_null() ? 1 : level.get<int>(), treatment == rounding ? 3 : 1);
  }
}

}  // namespace

std::string describe(const Amendments& amendments, const Specimen& specimen) {
  std::vector<std::string> clauses;
  for (auto first = amendments.begin(); first != amendments.end();) {
    const Treatment treatment = first->treatment;
    const auto end = amendments.upper_bound({treatment});
    const auto count = static_cast<size_t>(std::distance(first, end));
    std::string where = treatment == activation ? "any layer that lacks it" : "all layers";
    if (!amendments.contains({treatment})) {
      where = count == 1 ? "'" + specimen.sites[first->site].name + "'" : counted(count, "layer");
    }
    clauses.push_back(clause_for(treatment, where));
    first = end;
  }
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return join(clauses);
}

Remedy prescribe(const Amendments& amendments, std::string_view cause, const Specimen& specimen,
                 const Invocation& invocation) {
  Remedy remedy{describe(amendments, specimen) + ".", {"--amend", invocation.quantized}};
  remedy.summary[0] = static_cast<char>(std::toupper(remedy.summary[0]));
  if (!invocation.target.empty())
    remedy.args.insert(remedy.args.end(), {"--target", invocation.target});
  if (invocation.fusion) remedy.args.insert(remedy.args.end(), {"--fusion", "on"});
  for (const std::string& word : words_for(amendments, specimen))
    remedy.args.insert(remedy.args.end(), {"--remedy", word});

  Json config = Json::object();
  for (const Amendment& amendment : amendments)
    add_xslim_setting(amendment, cause, specimen, config);
  remedy.xslim = config.dump(-1, ' ', false, Json::error_handler_t::replace);
  return remedy;
}

}  // namespace quantscope
