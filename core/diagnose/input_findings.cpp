#include "core/diagnose/input_findings.h"

#include <nlohmann/json.hpp>

#include <format>

#include "core/align/input_bridge.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/input_transform.h"
#include "core/encodings/form.h"
#include "core/samples/data_split.h"
#include "core/search/score.h"

namespace quantscope::diagnose {
namespace {

std::string xslim_for(const BetterInput& better) {
  nlohmann::ordered_json entry = {{"input_name", better.input}};
  for (size_t i = 0; i < better.flags.size(); i += 2) {
    const std::string& flag = better.flags[i];
    if (flag == "--color") entry["color_format"] = better.flags[i + 1];
    if (flag != "--mean" && flag != "--std") continue;
    std::vector<double> values;
    for (const std::string_view text : split(better.flags[i + 1], ','))
      values.push_back(parse_number(text).value_or(0));
    values.resize(3, double{values[0]});
    entry[flag.substr(2) + "_value"] = values;
  }
  nlohmann::ordered_json config;
  config["calibration_parameters"]["input_parameters"].push_back(entry);
  return config.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::optional<Finding> finding_between_sides(const search::SearchContext& search,
                                             const search::Evaluator& proof, const Samples& own,
                                             const Invocation& invocation) {
  const search::Deployment& deployment = search.deployment();
  const auto own_inputs = [&](size_t index) {
    return own.load(proof.samples().origin(index)).inputs;
  };
  const std::optional<Proof> shared = search::proof_of(
      proof.score(deployment.quantized, {}, own_inputs), proof.score(deployment.quantized));
  if (!shared) return std::nullopt;

  const align::InputBridge bridge(deployment.reference, deployment.quantized);
  const TensorMap expected = bridge.for_candidate(proof.samples().load(0).inputs);
  const TensorMap actual = own_inputs(0);
  std::vector<std::string> args = {"--amend", invocation.quantized};
  if (form_of(deployment.quantized.graph) == Form::float32) args.clear();
  for (const auto& [name, candidate] : bridge.pairs()) {
    if (expected.at(candidate) == actual.at(candidate)) continue;
    return Finding{
        .cause = std::string(kInputMismatch),
        .tensors = {name},
        .is_global = true,
        .summary = std::format(
            "'{}' (Input): The candidate gets another input than the reference: {}.", name,
            transform_between(expected.at(candidate), actual.at(candidate))
                .value_or("no common mistake explains the difference")),
        .remedy = {"Prepare the candidate's input as the reference's.", std::move(args)},
        .proof = shared};
  }
  return std::nullopt;
}

Finding finding_from_labels(const BetterInput& better, const Samples& given,
                            const search::SearchContext* search, const Invocation& invocation,
                            const Host& host) {
  Finding finding{
      .cause = std::string(kInputMismatch),
      .tensors = {better.input},
      .is_global = true,
      .summary = std::format(
          "'{}' (Input): The reference itself is right on {} of {}, and on {} if it gets them {}.",
          better.input, percent(better.accuracy.before), counted(better.checked, "sample"),
          percent(better.accuracy.after), better.change),
      .remedy = {better.flags.empty() ? "Prepare the arrays " + better.change + "."
                                      : "Prepare the images with " + better.flags_to_use() + ".",
                 better.flags, xslim_for(better)},
      .proof_missing = "SQNR cannot show an input that both models get wrong; the labels do"};
  if (!search || better.flags.empty()) return finding;

  const search::Deployment& deployment = search->deployment();
  const SampleSet all(*better.samples, false, host);
  const search::Evaluator evaluator =
      search->evaluator(DataSplit(all).report(), "Trying other preprocessing");
  const align::InputBridge bridge(deployment.reference, deployment.quantized);
  const auto as_given = [&](size_t index) {
    return bridge.for_candidate(given.load(all.origin(index)).inputs);
  };
  finding.proof = search::proof_of(evaluator.score(deployment.quantized, {}, as_given),
                                   evaluator.score(deployment.quantized));
  if (!finding.proof) {
    finding.remedy.summary += " The model was calibrated on the wrong ones, so quantize it again.";
    return finding;
  }
  finding.remedy.args.insert(finding.remedy.args.end(), {"--amend", invocation.quantized});
  finding.proof_missing.clear();
  return finding;
}

}  // namespace quantscope::diagnose
