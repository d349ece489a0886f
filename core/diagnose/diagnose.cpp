#include "core/diagnose/diagnose.h"

#include <format>
#include <stdexcept>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/diagnose/device_findings.h"
#include "core/diagnose/different_weights.h"
#include "core/diagnose/impact_shares.h"
#include "core/diagnose/input_findings.h"
#include "core/diagnose/investigation.h"
#include "core/diagnose/ladder.h"
#include "core/diagnose/ranking.h"
#include "core/encodings/form.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/merged_model.h"
#include "core/quantize/foreign_weights.h"
#include "core/run/failures.h"
#include "core/samples/data_split.h"
#include "core/search/score.h"
#include "core/search/sensitivity.h"

namespace quantscope::diagnose {
namespace {

constexpr size_t kSamplesToScreen = 12;
/// Five models run on them, and only large differences between the stages matter.
constexpr size_t kSamplesOfALadder = 32;
constexpr size_t kSamplesOfAFineLadder = 8;
/// A difference this small between the float forms cannot explain a bad verdict.
constexpr double kNegligibleDb = 50;

/// The runtime without its provider: a remedy is judged as ONNX defines it.
class OnCpu final : public Runtime {
 public:
  explicit OnCpu(const Runtime& runtime) : runtime_(runtime) {}

  std::string description() const override { return runtime_.description(); }
  std::unique_ptr<Session> create_session(const SessionRequest& request) const override {
    return runtime_.create_session(request);
  }

 private:
  const Runtime& runtime_;
};

/// A trial costs half a run for each sample. For a fine model, all of them together may cost as
/// many runs as there are samples, or 64.
size_t samples_for_impact(size_t layers, size_t samples, bool seeks_a_cause) {
  if (seeks_a_cause) return std::clamp<size_t>(512 / layers, 2, 8);
  return std::min<size_t>(2 * std::max<size_t>(samples, 64) / layers, 4);
}

/// One that only hands on codes repeats the impact of the layer that made them.
bool repeats_an_encoding(const quantize::PairedLayer& layer, const quantize::EditablePair& models,
                         const NameSet& leaders) {
  const auto is_own = [&](const std::string& name) {
    const Encoding* encoding = models.encoding(name);
    return encoding ? leaders.contains(name) || !encoding->per_tensor()
                    : models.given.encodings.nodes.contains(name);
  };
  const auto is_encoded = [&](const std::string& name) { return models.encoding(name) != nullptr; };
  return std::ranges::none_of(layer.tensors, is_own) &&
         std::ranges::none_of(layer.constants, is_encoded) && !layer.dropped_activation;
}

bool is_as_in_float(const quantize::PairedLayer& layer, const quantize::EditablePair& models) {
  const auto is_exact = [&](const std::string& name) {
    return models.graph().constants.at(name) == models.given.model.graph.constants.at(name);
  };
  return !models.is_quantized(layer) && !layer.dropped_activation &&
         std::ranges::all_of(layer.constants, is_exact);
}

class Diagnosis {
 public:
  Diagnosis(const DiagnoseRequest& request, const search::Deployment& part, DataSplit split,
            Analysis& analysis, const Host& host)
      : request_(request),
        analysis_(analysis),
        host_(host),
        seeks_a_cause_(calls_for_a_cause(analysis)),
        split_(std::move(split)),
        fitting_(split_.calibration()),
        search_(part, fitting_, host),
        proof_(search_.evaluator(split_.report(), "Measuring the stages")),
        context_{search_.models(), search_.deployment().quantized, request.deployment.target,
                 request.deployment.fusion, true} {
    for (LayerResult& row : analysis.layers) rows_.emplace(row.tensor, &row);
    // A fault that shows in only a few samples must show in those that remedies are tried on.
    std::vector<size_t> failing;
    for (const SampleResult& sample : analysis.worst_samples) {
      if (sample.non_finite > 0) failing.push_back(sample.index);
    }
    trials_.emplace(fitting_.led_by(failing));
  }

  const search::SearchContext& search() const { return search_; }

  void run(bool has_provider, bool is_only_part) {
    if (request_.candidate_samples) return compare_inputs();
    const search::Evaluator few =
        proof_.first(seeks_a_cause_ ? kSamplesOfALadder : kSamplesOfAFineLadder);
    if (analysis_.ladder.empty()) {
      analysis_.ladder = measure_ladder(search_, few, has_provider, is_only_part);
      analysis_.ladder_samples = few.samples().size();
    }
    if (is_only_part) check_preparation();
    invocation_.names_layers = !is_only_part;
    measure_impact();
    if (is_only_part) add_impact_shares(models().layers, context_.impacts, analysis_);
    if (!seeks_a_cause_) return;
    if (auto finding =
            models().keeps_own_weights()
                ? finding_of_different_weights(search_, few, analysis_.ladder, request_.invocation)
                : std::nullopt) {
      analysis_.findings = {std::move(*finding)};
      return;
    }
    if (!request_.has_data) {
      analysis_.findings =
          unproven_findings(context_, invocation_, "there is no --data to try the remedy on");
      return;
    }
    context_.analysis = &analysis_;
    context_.rows = {rows_.begin(), rows_.end()};
    context_.statistics = &search_.builder().statistics();
    context_.fits = fit_ranges(models(), *context_.statistics);
    context_.token_peaks = find_token_peaks(models(), search_.with_model_inputs(*trials_), host_);
    const search::Evaluator screen =
        search_.evaluator(trials_->first(kSamplesToScreen), "Trying remedies");
    proof_.set_stage("Trying remedies");
    analysis_.findings = investigate(context_, search_, screen, proof_.transcribing(), invocation_);
    if (!split_.has_own_report() && !analysis_.findings.empty()) {
      analysis_.warnings.emplace_back(
          "With only one distinct sample, the remedies were proved on what they were fitted to.");
    }
  }

 private:
  const quantize::EditablePair& models() const { return search_.models(); }

  LayerResult* row_of(const quantize::PairedLayer& layer) {
    const auto found = rows_.find(layer.name);
    return found == rows_.end() ? nullptr : found->second;
  }

  void compare_inputs() {
    if (auto finding = seeks_a_cause_
                           ? finding_between_sides(search_, proof_, *request_.candidate_samples,
                                                   request_.invocation)
                           : std::nullopt) {
      analysis_.findings.push_back(std::move(*finding));
      return;
    }
    analysis_.provenance.notes.emplace_back(
        "There is no impact and no ladder, and no remedy was tried: each side has its own "
        "preprocessing.");
  }

  void check_preparation() {
    if (!models().given.encodings.opaque.empty()) {
      analysis_.provenance.notes.push_back(std::format(
          "Quantscope cannot edit the nodes that compute on codes with {}. Their error is in no "
          "impact figure and has no remedy, and they stay quantized in every stage of the ladder.",
          opaque_operators(models().given)));
      return;
    }
    if (models().keeps_own_weights()) {
      analysis_.provenance.notes.push_back(quantize::note_on_own_weights(models()));
      return;
    }
    const double sqnr_db = analysis_.ladder[1].sqnr_db.value_or(kMaxSqnrDb);
    if (sqnr_db >= kNegligibleDb) return;
    analysis_.provenance.notes.push_back(
        std::format("With every quantizer off, the candidate is at {} and not equal to the "
                    "reference. That is no fault of its quantization: a converter changed its "
                    "graph, or Quantscope did not find all of its float weights.",
                    decibels(sqnr_db)));
  }

  void measure_impact() {
    constexpr size_t kMostLayers = 256;
    NameSet leaders;
    for (const quantize::RangeGroup& group : models().groups) leaders.insert(group.tensors[0]);
    const auto repeats = [&](size_t at) {
      return repeats_an_encoding(models().layers[at], models(), leaders);
    };
    std::vector<size_t> chosen;
    for (size_t at = 0; at < models().layers.size(); ++at) {
      const quantize::PairedLayer& layer = models().layers[at];
      // Weights can be edited even if the quantizer before them cannot.
      if (!row_of(layer) || (!layer.linear && models().is_opaque(layer))) continue;
      if (is_as_in_float(layer, models())) {
        row_of(layer)->impact = {.sqnr_db = kMaxSqnrDb, .noise_to_signal = 0};
      } else {
        chosen.push_back(at);
      }
    }
    context_.impacts.resize(models().layers.size());
    if (chosen.empty()) return;
    if (seeks_a_cause_ && !request_.full_impact && chosen.size() > kMostLayers) {
      std::ranges::stable_sort(chosen, {}, [&](size_t at) {
        const LayerResult& row = *row_of(models().layers[at]);
        return std::tuple(repeats(at), models().layers[at].role != "head",
                          row.isolated.value_or(row.accumulated).sqnr_db.value_or(-kMaxSqnrDb));
      });
      chosen.resize(kMostLayers);
      analysis_.provenance.notes.push_back(
          std::format("Impact was measured for the {} layers with the most isolated error. "
                      "--impact measures all.",
                      kMostLayers));
    }
    const size_t count = std::min(
        samples_for_impact(chosen.size(), split_.all().size(), seeks_a_cause_), fitting_.size());
    if (count == 0 && !request_.full_impact) {
      analysis_.provenance.notes.emplace_back(
          "Impact was left out, as it would take longer than the comparison. --impact measures "
          "it.");
      for (LayerResult& row : analysis_.layers) row.impact.reset();
      return;
    }
    const SampleSet samples =
        search_.with_model_inputs(request_.full_impact ? split_.all() : trials_->first(count));
    std::vector<quantize::PairedLayer> layers;
    for (const size_t at : chosen) layers.push_back(models().layers[at]);
    const auto impacts = search::measure_impacts(models().exact, models().given, layers,
                                                 search_.criterion(), samples, host_);
    analysis_.impact_samples = samples.size();
    for (size_t i = 0; i < chosen.size(); ++i) {
      row_of(layers[i])->impact = impacts[i];
      if (!repeats(chosen[i])) context_.impacts[chosen[i]] = search::noise_of(impacts[i]);
    }
  }

  const DiagnoseRequest& request_;
  Analysis& analysis_;
  const Host& host_;
  bool seeks_a_cause_;
  DataSplit split_;
  SampleSet fitting_;
  std::optional<SampleSet> trials_;  ///< the same, in the order in which they are tried
  Invocation invocation_ = request_.invocation;
  search::SearchContext search_;
  search::Evaluator proof_;
  CauseContext context_;
  ByName<LayerResult*> rows_;
};

/// `diagnosis` is left with the last part's.
void diagnose_parts(const DiagnoseRequest& request, Analysis& analysis, const Host& host,
                    bool has_provider, std::optional<Diagnosis>& diagnosis) {
  const DataSplit split(
      SampleSet{request.samples, request.splits_batches && !request.candidate_samples, host});
  const std::vector<search::Deployment> parts =
      request.candidate_samples
          ? std::vector{request.deployment}
          : search::editable_parts(request.deployment, split.calibration(), host);
  std::vector<Finding> all;
  for (const search::Deployment& part : parts) {
    diagnosis.emplace(request, part, split, analysis, host).run(has_provider, parts.size() == 1);
    std::ranges::move(std::exchange(analysis.findings, {}), std::back_inserter(all));
  }
  if (std::ranges::all_of(all, [](const Finding& each) { return each.proof && each.cost; }))
    rank_by_gain_for_cost(all);
  analysis.findings = std::move(all);
}

std::optional<std::string> why_not(const DiagnoseRequest& request) {
  const search::Deployment& deployment = request.deployment;
  if (form_of(deployment.reference.graph) > Form::float16)
    return "the reference is not a float32 or float16 model";
  if (form_of(deployment.quantized.graph) == Form::float32 && !request.candidate_samples)
    return "the candidate is not quantized";
  return std::nullopt;
}

}  // namespace

bool calls_for_a_cause(const Analysis& analysis) {
  const Status status = measured_status(analysis);
  const search::Score score = search::score_of(analysis);
  if (status != Status::inconclusive)
    return status > Status::fine || (status == Status::fine && score.sqnr_db < kDivergentSqnrDb);
  // The search is long, so it takes a sign of trouble besides the lack of samples.
  constexpr size_t kSamplesToHope = 20;
  const bool is_hopeful = score.agreement >= kFineAgreement && analysis.samples >= kSamplesToHope;
  return score.sqnr_db < (is_hopeful ? kDivergentSqnrDb : kFineSqnrDb);
}

void diagnose(const DiagnoseRequest& request, Analysis& analysis, const Host& host) {
  const OnCpu runtime(host.runtime);
  const Host on_cpu{runtime, host.files, host.workers, host.progress, host.tensor_memory};
  std::optional<std::string> obstacle = why_not(request);
  std::optional<Diagnosis> diagnosis;
  std::vector<Finding>& findings = analysis.findings;
  try {
    if (!obstacle)
      diagnose_parts(request, analysis, on_cpu, host.runtime.provider().has_value(), diagnosis);
    if (const std::optional<BetterInput>& better = request.better_input) {
      // Ranges that do not suit the wrong data are no fault of the model's.
      findings = {finding_from_labels(
          *better, request.samples,
          diagnosis && !diagnosis->search().nested() ? &diagnosis->search() : nullptr,
          request.invocation, on_cpu)};
    }
  } catch (const InputError& error) {
    obstacle = error.cause();
  } catch (const RuntimeError& error) {
    obstacle = "ONNX Runtime fails on a part of the model: " + gist_of(error);
  } catch (const std::logic_error& error) {
    // The comparison may have taken hours, and stands without it.
    analysis.warnings.push_back(std::format(
        "The diagnosis ended with an internal error: {}. Please report it.", error.what()));
    analysis.findings_missing = "the diagnosis ended with an internal error";
  }
  if (auto fault = calls_for_a_cause(analysis)
                       ? provider_finding(analysis, request.deployment.reference,
                                          request.deployment.quantized)
                       : std::nullopt)
    findings.insert(findings.begin(), std::move(*fault));
  if (findings.empty() && calls_for_a_cause(analysis) && analysis.findings_missing.empty()) {
    analysis.findings_missing = obstacle.value_or(
        !request.has_data ? "there is no --data to try remedies on"
        : request.candidate_samples
            ? "each side has its own preprocessing, so no remedy was tried"
            : std::format("no remedy that was tried recovers {} dB without harming an output",
                          search::kLeastGainDb));
    if (diagnosis && !diagnosis->search().models().given.encodings.opaque.empty()) {
      analysis.findings_missing +=
          ", and Quantscope cannot edit " + opaque_operators(diagnosis->search().models().given);
    }
  }
  if (obstacle && (request.full_impact || calls_for_a_cause(analysis))) {
    auto& remarks = request.full_impact ? analysis.warnings : analysis.provenance.notes;
    remarks.push_back("No impact was measured and no remedy tried: " + *obstacle + ".");
  }
}

std::vector<Finding> data_free_findings(const Model& quantized) {
  if (form_of(quantized.graph) == Form::float32) return {};
  try {
    const Node* branching = find_quantized_if(quantized.graph);
    const Model flat = branching ? along_branch(quantized, *branching, true) : quantized;
    const quantize::EditablePair models = quantize::pair_with_itself(decode_model(flat));
    return unproven_findings(
        {models, flat}, {quantized.path},
        "nothing was run: compare the model with its float original on some --data");
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace quantscope::diagnose
