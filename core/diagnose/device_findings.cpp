#include "core/diagnose/device_findings.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/input_transform.h"

namespace quantscope::diagnose {
namespace {

Finding fault_at(const LayerResult& layer, const std::string& evidence) {
  using Json = nlohmann::json;
  const Json config = {
      {"quantization_parameters", {{"ignore_op_names", Json::array({layer.node})}}}};
  return {.cause = std::string(kBackendFault),
          .tensors = {layer.tensor},
          .summary = std::format("{}: {}", label_of(layer), evidence),
          .remedy = {"Keep that node off the device, and send its vendor the test case that "
                     "'compare --reproducer' cuts out.",
                     {"--keep-float", layer.node},
                     config.dump(-1, ' ', false, Json::error_handler_t::replace)},
          .proof_missing = "only the device can show whether the remedy works"};
}

Finding other_input(const LayerResult& input, const Rerun& rerun) {
  const std::optional<metrics::RecomputedLayer> again = rerun(input.tensor);
  const std::optional<std::string> transform =
      again ? transform_between(again->tensors.reference, again->tensors.candidate) : std::nullopt;
  return {.cause = std::string(kInputMismatch),
          .tensors = {input.tensor},
          .is_global = true,
          .summary = std::format(
              "{}: The device's input is at {} against the reference's: {}.", label_of(input),
              decibels(input.accumulated.sqnr_db.value_or(-kMaxSqnrDb)),
              transform.value_or("no usual mistake explains that, so it may be another sample")),
          .remedy = {"Prepare the input in the application as the reference gets it."},
          .proof_missing = "it takes another run on the device"};
}

bool is_same_graph(const Graph& a, const Graph& b);

bool is_same_attribute(const Attribute& a, const Attribute& b) {
  const auto* first = std::get_if<std::shared_ptr<const Graph>>(&a);
  const auto* second = std::get_if<std::shared_ptr<const Graph>>(&b);
  return first && second ? is_same_graph(**first, **second) : a == b;
}

bool is_same_node(const Node& a, const Node& b) {
  return a.op_type == b.op_type && a.domain == b.domain && a.inputs == b.inputs &&
         a.outputs == b.outputs &&
         std::ranges::equal(a.attributes, b.attributes, [](const auto& first, const auto& second) {
           return first.first == second.first && is_same_attribute(first.second, second.second);
         });
}

bool is_same_graph(const Graph& a, const Graph& b) {
  return a.inputs == b.inputs && a.outputs == b.outputs &&
         std::ranges::equal(a.nodes, b.nodes, is_same_node) && a.constants == b.constants;
}

}  // namespace

std::vector<Finding> dump_findings(const Analysis& analysis, const Rerun& rerun) {
  std::vector<Finding> findings;
  for (const LayerResult& layer : analysis.layers) {
    if (layer.op_type == "Input" && layer.replay && layer.replay->diverges)
      findings.push_back(other_input(layer, rerun));
  }
  const std::vector<const LayerResult*> faulty = find_faulty_layers(analysis);
  if (!faulty.empty() && faulty[0]->replay && !may_have_other_input(*faulty[0])) {
    findings.push_back(fault_at(
        *faulty[0],
        "On the device's own inputs, the model gives another result. " + faulty[0]->replay->fault));
  }
  return findings;
}

std::optional<Finding> provider_finding(const Analysis& analysis, const Model& reference,
                                        const Model& candidate) {
  // Other rounding alone moves a quantized model's figure by a dB or two.
  constexpr double kFaultDb = 6;
  const auto both = std::ranges::find(analysis.ladder, "both", &LadderStage::stage);
  const Provenance& run = analysis.provenance;

  const LayerResult* layer = prime_suspect(analysis);
  if (!run.provider || !layer) return std::nullopt;
  const bool is_same_model =
      reference.opsets == candidate.opsets && is_same_graph(reference.graph, candidate.graph);
  if (!is_same_model && both == analysis.ladder.end()) return std::nullopt;
  const double own_db = layer->isolated.value_or(layer->accumulated).sqnr_db.value_or(-kMaxSqnrDb);
  if (is_same_model) {
    if (own_db >= kFineSqnrDb) return std::nullopt;
    return fault_at(*layer,
                    std::format("By itself it is at {} on {}, against the same model on the CPU.",
                                decibels(own_db), run.provider->name));
  }
  const std::optional<double> device_db = analysis.ladder.back().sqnr_db;
  if (!both->sqnr_db || !device_db || std::max(*device_db, 0.0) > *both->sqnr_db - kFaultDb)
    return std::nullopt;
  return fault_at(*layer, std::format("It is the worst layer on {}, at {} by itself. The outputs "
                                      "are at {} there, and at {} on the CPU.",
                                      run.provider->name, decibels(own_db), decibels(*device_db),
                                      decibels(*both->sqnr_db)));
}

}  // namespace quantscope::diagnose
