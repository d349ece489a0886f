#include "core/jobs/audit_job.h"

#include <algorithm>
#include <format>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/trim_excerpts.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/compare/comparison.h"
#include "core/encodings/quantized_graphs.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/on_target.h"
#include "core/jobs/quantizing/encodings_file.h"
#include "core/jobs/quantizing/job_samples.h"
#include "core/jobs/quantizing/loadable.h"
#include "core/jobs/quantizing/random_inputs.h"
#include "core/jobs/survey_job.h"
#include "core/samples/remarks.h"
#include "core/search/import_costs.h"
#include "core/search/repair.h"
#include "core/targets/chip_layers.h"
#include "core/targets/settle.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

/// Rounding the weights anew moves a figure by up to this, by chance.
constexpr double kHarmDb = 1;

OnTarget open_model(const config::AuditRequest& request, const Model& given, const Host& host,
                    Remarks& remarks) {
  targets::Target target = targets::load_target(
      request.target.empty() ? std::string(targets::kStandardTarget) : request.target, host.files);
  EncodedModel model = request.encodings.empty()
                           ? lift_for(target, given)
                           : with_encodings_from(request.encodings, given, target, host, remarks);
  return {std::move(model), std::move(target)};
}

class AuditJob {
 public:
  AuditJob(const config::AuditRequest& request, const Host& host)
      : request_(request),
        host_(host),
        given_(load_model(host.files, request.model)),
        on_(open_model(request, given_, host, remarks_)) {}

  Audit run() && {
    const std::string& side_file = request_.encodings_to_write;
    // A wrong name is refused before the long part.
    if (!side_file.empty()) side_files::side_format_for(side_file);
    const bool has_data = !request_.data.data.empty() || request_.data.samples;
    if (request_.random_inputs && (!has_data || request_.fix.empty()))
      remarks_.warnings.emplace_back(kRandomInputsUnused);
    Analysis& analysis = result_.analysis;
    has_data ? measure_on_data() : survey();
    if (!request_.fix.empty()) write_fixed();
    if (!side_file.empty()) {
      result_.encodings =
          side_files_for(side_file, (fixed_ ? *fixed_ : on_.imported).model, given_, remarks_);
    }
    Provenance& provenance = analysis.provenance;
    provenance.version = version();
    provenance.reference = summarize_reference(given_);
    prepend(provenance.notes, remarks_.notes);
    prepend(analysis.warnings, remarks_.warnings);
    if (has_data) {
      provenance.runtime = host_.runtime.description();
      provenance.candidate = summarize_model(given_);
      provenance.reference = {.file = provenance.candidate.file,
                              .form = "activations unrounded",
                              .fingerprint = provenance.reference.fingerprint};
      provenance.normalization = remarks_.normalization;
      analysis.gaps.insert(analysis.gaps.begin(), remarks_.gaps.begin(), remarks_.gaps.end());
      trim_excerpts(analysis);
    }
    judge(analysis);
    return std::move(result_);
  }

 private:
  void survey() {
    if (!request_.wide.empty() || request_.data != DataOptions()) {
      throw InputError(request_.wide.empty() ? "--data" : "--wide",
                       request_.wide.empty()
                           ? "it is missing, so flags for shapes, images and seeds have no effect"
                           : "there are no samples to measure on",
                       "Add --data, or leave out the flags that need it");
    }
    result_.analysis = survey_model(on_.model, host_);
    on_.report(result_.analysis);
    if (request_.fix.empty()) return;
    EncodedModel chosen = model_to_fix();
    targets::choose_for(chosen, on_.target);
    fixed_ = targets::settle(std::move(chosen), on_.target);
    if (on_.imported.changes.empty()) return;
    remarks_.warnings.emplace_back(
        "Without --data, the fixed model is only what the target would make of this one, and no "
        "more accurate.");
  }

  /// What a fix starts from. On a processor, the weights that lack room get a scale for each
  /// channel, and nested graphs are fixed at once, as the steps that need data cannot reach them.
  EncodedModel model_to_fix() const {
    const targets::Target& target = on_.target;
    if (!target.is_processor()) return on_.prepared;
    const auto with_split_scales = [&](EncodedModel model) {
      targets::split_scales_that_lack_room(model, target);
      return model;
    };
    if (quantized_paths(given_).empty()) return with_split_scales(on_.prepared);
    const auto fix_nested = [&](Model part) {
      EncodedModel chosen = with_split_scales(prepare_for_import(target, std::move(part)));
      targets::choose_for(chosen, target);
      const EncodedModel settled = targets::settle(std::move(chosen), target).model;
      return write_encodings(settled.model, settled.encodings);
    };
    return with_split_scales(prepare_for_import(target, edit_quantized_graphs(given_, fix_nested)));
  }

  /// By the tensors of their results.
  std::vector<std::string> wide_layers() const {
    if (!request_.wide.empty() && !search::has_wide_codes(on_.target)) {
      throw InputError("--wide", on_.target.name + " has no 16-bit activations", "Leave it out");
    }
    ByName<std::string> outputs;
    std::vector<std::string> names;
    for (const Layer& layer : targets::find_chip_layers(on_.imported.model)) {
      if (!layer.is_quantized) continue;
      for (const std::string& name : {layer.tensor, layer.head().label()})
        names.push_back(outputs.emplace(name, layer.tensor).first->first);
    }
    std::vector<std::string> layers;
    for (const std::string& name : request_.wide) {
      if (!outputs.contains(name)) {
        throw InputError("--wide " + name, "the model has no such quantized layer",
                         "The nearest is '" + closest_word(name, names) + "'");
      }
      layers.push_back(outputs.at(name));
    }
    return layers;
  }

  void measure_on_data() {
    const std::vector<std::string> wide = wide_layers();
    const Model reference = search::unrounded(on_.prepared);
    const Model quantized = write_encodings(on_.prepared.model, on_.prepared.encodings);
    const FedModels models{reference, &quantized};
    SettledData settled = settle_normalization(models, request_.data, host_);
    const DataOptions options = request_.fix.empty() ? std::move(settled).noted_in(remarks_)
                                                     : std::move(settled).required_by(remarks_);
    const JobSamples data(reference, options, std::nullopt, host_, remarks_);
    if (auto contradiction = contradiction_with_encoding(models, data.ranges(), host_.files)) {
      // The repair fits ranges to the data.
      if (!request_.fix.empty()) throw refusal_for(contradiction->gap);
      if (remarks_.gaps.empty()) remarks_.gaps.push_back(std::move(contradiction->gap));
    }
    if (!request_.fix.empty())
      check_random_inputs(data.set(), request_.data, request_.random_inputs, remarks_);
    const DataSplit split = DataSplit::sparing_small_sets(data.set());
    const std::unique_ptr<Samples> samples = split.report().as_samples();
    const search::Evaluator evaluator(
        search::criterion_for(reference, samples->load(0), {}, &on_.target, host_), split.report(),
        "Measuring", host_);
    search::measure_costs(on_.prepared, on_.imported, evaluator, host_);

    Analysis& analysis = result_.analysis;
    const align::InputBridge inputs(reference, on_.model);
    analysis = compare::measure({.reference = reference,
                                 .candidate = on_.model,
                                 .inputs = inputs,
                                 .samples = *samples,
                                 .simulator = &on_.chip},
                                host_)
                   .analysis;
    on_.report(analysis);
    TargetRun& run = analysis.target.value();
    run.model_db = evaluator.score(quantized).sqnr_db;
    run.target_db = evaluator.score(on_.model, {.simulator = &on_.chip}).sqnr_db;
    run.alternatives = search::measure_alternatives(on_.prepared, on_.imported, on_.target, wide,
                                                    evaluator, host_);
    remarks_.notes.push_back(note_on_report(split));
    if (request_.fix.empty()) return;
    fixed_ = search::repair(model_to_fix(), evaluator.criterion(), split, host_, analysis.passes,
                            request_.encodings_to_write.empty());
    run.fixed_db = evaluator.score(fixed_->model).sqnr_db;
    if (!split.has_own_report()) {
      remarks_.warnings.emplace_back(
          "The fixed model's figure is from the samples that it was fitted to, so it may be too "
          "good. Give 32 different samples or more.");
    }
    if (on_.target.is_processor() && *run.fixed_db < *run.target_db - kHarmDb) keep_as_given(run);
  }

  /// Room for the worst input is not worth a loss on the real ones.
  void keep_as_given(TargetRun& run) {
    remarks_.warnings.push_back(std::format(
        "The model is written with its weights unchanged, and so keeps its obstacles. Removing "
        "them would lower these samples' SQNR from {:.1f} dB to {:.1f} dB. Without "
        "--data, --fix removes them all the same.",
        run.target_db.value(), run.fixed_db.value()));
    fixed_ = targets::Imported{on_.imported.model};
    run.fixed_db = run.target_db;
    for (PassResult& step : result_.analysis.passes) step.kept = false;
  }

  void write_fixed() {
    targets::Imported& fixed = fixed_.value();
    keep_loadable(fixed.model, &on_.target, host_.runtime, remarks_);
    Model written = write_encodings(fixed.model.model, fixed.model.encodings);
    written.producer = "quantscope " + std::string(version());
    result_.fixed = model_files(written, std::string(file_name(request_.fix)));
    warn_if_unsettled(fixed, remarks_);
  }

  const config::AuditRequest& request_;
  const Host& host_;
  Remarks remarks_;
  Model given_;
  OnTarget on_;
  std::optional<targets::Imported> fixed_;
  Audit result_;
};

}  // namespace

Audit run_audit(const config::AuditRequest& request, const Host& host) {
  host.progress.report("Reading the model", 0, 0);
  return AuditJob(request, host).run();
}

}  // namespace quantscope::jobs
