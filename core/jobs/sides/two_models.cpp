#include <format>

#include "core/align/probed_model.h"
#include "core/analysis/judging/status.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/calibrate/statistics_file.h"
#include "core/compare/recorded_state.h"
#include "core/compare/rerun.h"
#include "core/diagnose/diagnose.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/input_files.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/normalization/label_gap.h"
#include "core/jobs/on_target.h"
#include "core/jobs/shards/merge_job.h"
#include "core/jobs/sides/sides.h"
#include "core/jobs/speech/speech_pair.h"
#include "core/samples/remarks.h"
#include "core/samples/sample_order.h"
#include "core/search/as_deployed.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

struct Models {
  Model reference;
  Model candidate;
};

Models load_models(const config::CompareRequest& request, const SpeechPair* speech,
                   const Host& host) {
  if (speech) return {speech->reference(), speech->candidate()};
  host.progress.report("Reading the models", 0, 0);
  Models models;
  run_together(host.workers, host.workers.count(),
               {[&] { models.reference = load_model(host.files, request.reference); },
                [&] { models.candidate = load_model(host.files, request.candidate); }});
  return models;
}

compare::StateLink parse_state(const std::string& text, const Model& model) {
  const Graph& graph = model.graph;
  // Either name may itself hold an equals sign.
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    compare::StateLink link{text.substr(0, at), text.substr(at + 1)};
    if (std::ranges::count(graph.outputs, link.output) > 0 &&
        std::ranges::count(graph.inputs, link.input) > 0) {
      return link;
    }
  }
  throw InputError(
      "--state " + text,
      std::format("it is not OUT=IN for an output and an input of {}", file_name(model.path)),
      std::format("The outputs are {}; the inputs are {}", join(graph.outputs),
                  join(graph.inputs)));
}

std::vector<InputSpec> with_state(std::vector<InputSpec> specs,
                                  const std::vector<compare::StateLink>& state) {
  for (const compare::StateLink& link : state) {
    for (InputSpec& spec : specs) {
      if (spec.name != link.input && spec.alias != link.input) continue;
      if (spec.is_state) {
        throw InputError("--state", "the input '" + link.input + "' is named twice",
                         "Feed it from one output");
      }
      spec.is_state = true;
    }
  }
  return specs;
}

std::vector<compare::StateLink> parse_state(const config::CompareRequest& request,
                                            const Model& model) {
  std::vector<compare::StateLink> state;
  for (const std::string& text : request.state) state.push_back(parse_state(text, model));
  return state;
}

class TwoModels final : public Sides {
 public:
  TwoModels(const config::CompareRequest& request, const Host& host)
      : request_(request),
        host_(host),
        speech_(
            SpeechPair::open(request.reference, request.candidate, request.fusion, host, remarks_)),
        models_(load_models(request, speech_.get(), host)),
        on_target_(put_on_target(models_.candidate, request.target, request.fusion, host)),
        state_(parse_state(request, models_.reference)),
        inputs_(models_.reference, models_.candidate),
        data_(settle_normalization(fed_models(), request.data, host).noted_in(remarks_)),
        samples_(open(Side::reference, inputs_.shared_specs())),
        candidate_samples_(differs_by_side(request.data)
                               ? open(Side::candidate, inputs_.candidate_specs())
                               : nullptr),
        comparison_{models_.reference,
                    on_target_ ? on_target_->model : models_.candidate,
                    inputs_,
                    *samples_,
                    candidate_samples_.get(),
                    state_,
                    {},
                    request.fusion,
                    nullptr,
                    on_target_ ? &on_target_->chip : nullptr,
                    !request.inner_tensors} {}

  Analysis measure(const metrics::TaskChoice& task) override {
    comparison_.task = completed(task);
    auto [analysis, pair] =
        request_.shards_to_merge.empty() ? compare::measure(comparison_, host_) : merged();
    if (speech_) speech_->add_word_errors(*samples_, analysis);
    if (on_target_) {
      on_target_->report(analysis);
    } else {
      pair_ = std::move(pair);
    }
    if (!candidate_samples_ && state_.empty())
      objection_ =
          objection_from_labels(models_.reference, inputs_.shared_specs(), data_, analysis, host_);
    input_ranges_ = check_samples(models_.reference, *samples_, host_, remarks_);
    explain(analysis);
    return std::move(analysis);
  }

  std::string measure_shard(const metrics::TaskChoice& task, Shard shard) override {
    if (speech_) throw InputError("--shard", "transcripts are compared in one run", "Leave it out");
    comparison_.task = task;
    return write_shard(identity(), shard, compare::measure_shard(comparison_, shard, host_));
  }

  Workload workload() const override {
    if (!state_.empty() || speech_) return {};
    return {samples_->size(),
            align::ProbedModel(models_.reference, samples_->load(0).inputs).tensor_bytes()};
  }

  std::optional<metrics::RecomputedLayer> rerun(const std::string& tensor, size_t sample) override {
    if (!state_.empty()) {
      throw InputError("--state", "a sample of a stream cannot be run by itself", "Leave it out");
    }
    if (!rerun_) rerun_.emplace(comparison_, host_);
    return rerun_->rerun(tensor, sample);
  }

  std::optional<compare::LayerCase> cut_out(const std::string& tensor, size_t sample) override {
    return compare::ModelRerun(comparison_, host_).cut_out(tensor, sample);
  }

  void diagnose(const metrics::TaskChoice& task, Analysis& analysis) override {
    const bool has_target = on_target_ && request_.target != targets::kStandardTarget;
    // With the reference's own state, each sample of a stream stands by itself.
    const std::unique_ptr<Samples> stream =
        state_.empty() ? nullptr
                       : compare::with_recorded_state(models_.reference, *samples_, state_, host_);
    const search::Deployment deployment{
        models_.reference, models_.candidate,
        completed(task),   has_target ? &on_target_->target : nullptr,
        request_.fusion,   pair_};
    if (!candidate_samples_)
      analysis.deployed =
          search::measure_as_deployed(deployment, stream ? *stream : *samples_, host_);
    diagnose::diagnose(
        {.deployment = deployment,
         .invocation = {request_.candidate, has_target ? request_.target : "", request_.fusion},
         .samples = stream ? *stream : *samples_,
         .splits_batches = has_open_batch(inputs_of(models_.reference)) &&
                           has_open_batch(inputs_of(models_.candidate)),
         .has_data = !request_.data.data.empty(),
         .candidate_samples = candidate_samples_.get(),
         .full_impact = request_.impact,
         .better_input = objection_ ? objection_->better_input : std::nullopt},
        analysis, host_);
    if (stream && !analysis.ladder.empty()) {
      analysis.provenance.notes.emplace_back(
          "Impact, the ladder and the proofs are of single steps from the reference's state, so "
          "they lack the error that builds up over time.");
    }
  }

 private:
  FedModels fed_models() const { return {models_.reference, &models_.candidate}; }

  metrics::TaskChoice completed(metrics::TaskChoice task) const {
    if (speech_) return speech_->task(std::move(task));
    for (const compare::StateLink& link : state_) task.state_outputs.push_back(link.output);
    if (task.state_outputs.size() == models_.reference.graph.outputs.size())
      task.state_outputs.clear();
    return task;
  }

  std::optional<Gap> gap_in_inputs(const Analysis& analysis) const {
    constexpr double kWorkingAccuracy = 0.5;
    if (objection_) return objection_->gap;
    if (!remarks_.gaps.empty()) return remarks_.gaps.front();
    // If the sides are prepared differently, that difference is what the user wants measured.
    if (candidate_samples_) return std::nullopt;
    const auto contradiction =
        contradiction_with_encoding(fed_models(), input_ranges_, host_.files);
    if (!contradiction || contradiction->data_is_confirmed) return std::nullopt;
    // A model that fails on data on which its reference works was calibrated wrongly.
    const bool reference_works =
        analysis.accuracy && analysis.accuracy->reference > kWorkingAccuracy;
    if (reference_works && measured_status(analysis) > Status::inconclusive) return std::nullopt;
    return contradiction->gap;
  }

  RunIdentity identity() const {
    RunIdentity identity =
        RunIdentity::of(ShardKind::comparison,
                        {{"the reference's checksum",
                          std::format("{:08x}", calibrate::checksum_of(comparison_.reference))},
                         {"the candidate's checksum",
                          std::format("{:08x}", calibrate::checksum_of(comparison_.candidate))},
                         {"the number of samples", std::to_string(samples_->size())},
                         {"the metric", request_.metric ? "a function" : "none"}},
                        host_);
    identity.request = packed_request(request_);
    return identity;
  }

  compare::Measurement merged() const {
    const ShardSet set = open_shards(request_.shards_to_merge, host_.files);
    set.identity.refuse_unless_same(identity(), set.shards.front().path, "what merge finds here");
    return compare::merge_shards(comparison_, set.shards, host_);
  }

  std::unique_ptr<Samples> open(Side side, std::vector<InputSpec> specs) const {
    if (speech_) return speech_->open_samples(data_);
    return open_samples({host_.files, load_tensor, name_of(side)},
                        with_state(std::move(specs), state_), data_);
  }

  void explain(Analysis& analysis) const {
    Provenance& provenance = analysis.provenance;
    provenance.reference = summarize_reference(models_.reference);
    provenance.candidate = summarize_model(models_.candidate);
    prepend(provenance.notes, candidate_samples_ ? candidate_samples_->notes() : inputs_.notes());
    for (const compare::StateLink& link : state_) {
      provenance.notes.push_back(std::format(
          "Each model's output '{}' was its next input '{}', so the samples ran on one thread.",
          link.output, link.input));
    }
    prepend(provenance.notes, remarks_.notes);
    prepend(provenance.notes, samples_->notes());
    if (candidate_samples_) prepend(analysis.warnings, candidate_samples_->warnings());
    prepend(analysis.warnings, inputs_.warnings());
    prepend(analysis.warnings, samples_->warnings());
    prepend(analysis.warnings, remarks_.warnings);
    provenance.normalization = remarks_.normalization;
    if (std::optional<Gap> gap = gap_in_inputs(analysis))
      analysis.gaps.insert(analysis.gaps.begin(), std::move(*gap));
    if (provenance.reference.form != "float32" && provenance.candidate.form == "float32") {
      analysis.warnings.push_back(
          std::format("The reference is a {} model and the candidate a float32 one. The original "
                      "usually comes first.",
                      provenance.reference.form));
    }
  }

  const config::CompareRequest& request_;
  const Host& host_;
  Remarks remarks_;
  std::unique_ptr<SpeechPair> speech_;
  Models models_;
  std::optional<OnTarget> on_target_;
  std::vector<compare::StateLink> state_;
  align::InputBridge inputs_;
  DataOptions data_;  ///< the request's, with the normalization settled
  std::unique_ptr<Samples> samples_;
  std::unique_ptr<Samples> candidate_samples_;
  compare::Comparison comparison_;
  std::shared_ptr<const align::ModelPair> pair_;  ///< unless a target changed the candidate
  InputRanges input_ranges_;
  std::optional<LabelObjection> objection_;
  std::optional<compare::ModelRerun> rerun_;
};

}  // namespace

std::unique_ptr<Sides> open_two_models(const config::CompareRequest& request, const Host& host) {
  return std::make_unique<TwoModels>(request, host);
}

}  // namespace quantscope::jobs
