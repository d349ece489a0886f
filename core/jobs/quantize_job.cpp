#include "core/jobs/quantize_job.h"

#include <format>

#include "core/analysis/verdict.h"
#include "core/base/strings.h"
#include "core/calibrate/calibrate.h"
#include "core/calibrate/statistics_file.h"
#include "core/config/quantize_flags.h"
#include "core/diagnose/diagnose.h"
#include "core/encodings/float16.h"
#include "core/encodings/form.h"
#include "core/encodings/lift_whole.h"
#include "core/encodings/write.h"
#include "core/graph/infer_types.h"
#include "core/graph/onnx_file.h"
#include "core/graph/operators.h"
#include "core/graph/opset.h"
#include "core/jobs/compare_job.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/label_gap.h"
#include "core/jobs/normalization/settle.h"
#include "core/jobs/quantizing/amend_request.h"
#include "core/jobs/quantizing/encodings_file.h"
#include "core/jobs/quantizing/job_samples.h"
#include "core/jobs/quantizing/loadable.h"
#include "core/jobs/quantizing/quantize_passes.h"
#include "core/jobs/quantizing/quantized_result.h"
#include "core/jobs/quantizing/random_inputs.h"
#include "core/jobs/shard_file.h"
#include "core/passes/simplify.h"
#include "core/quantize/hazards.h"
#include "core/quantize/placement.h"
#include "core/run/failures.h"
#include "core/search/static_quantizer.h"
#include "core/side_files/side_file.h"
#include "core/targets/settle.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

/// Of all outputs, not only the main ones. One that has no figure counts as lost, unless it is
/// equal.
double lowest_sqnr_db(const Analysis& analysis) {
  double lowest = kMaxSqnrDb;
  for (const OutputResult& output : analysis.outputs) {
    if (!output.identical)
      lowest =
          std::min(lowest, output.error.new_non_finite > 0 ? 0 : output.error.sqnr_db.value_or(0));
  }
  return lowest;
}

class QuantizeJob {
 public:
  QuantizeJob(const config::QuantizeRequest& request, const Host& host)
      : request_(request),
        host_(host),
        remarks_(request.remarks),
        task_(parse_task(request.task, request.metric, request.main_outputs)),
        target_(request.target == targets::kStandardTarget
                    ? std::nullopt
                    : target_to_run(request.target, request.fusion, host)),
        settings_(request.amend.empty() ? config::parse_settings(request, target(), remarks_)
                                        : quantize::QuantizeSettings()),
        around_(request, host, steps_, remarks_) {
    check_amending(request, remarks_);
  }

  EncodedModel make() {
    host_.progress.report("Reading the model", 0, 0);
    read_model();
    if (!request_.amend.empty()) {
      const Model quantized = load_quantized(request_, host_.files);
      open_data(true, &quantized);
      check_inputs();
      return amend(quantized);
    }
    EncodedModel encoded = quantize();
    return request_.remedies.empty()
               ? encoded
               : amend(write_encodings(std::move(encoded.model), encoded.encodings));
  }

  std::string calibrate_on(Shard shard) {
    if (!is_static() || !request_.amend.empty() || !request_.statistics.empty()) {
      throw InputError("--shard", "it splits a calibration, and with these flags there is none",
                       "Leave it out");
    }
    read_model();
    open_data(true);
    check_inputs();
    const Model model = prepared();
    calibrate::PartialCalibration part = calibrate_part(model, shard);
    part.model_checksum = calibrate::checksum_of(source());
    Packer packer;
    packer(part);
    part = {};  // its memory is needed to compress the file
    return write_shard(
        RunIdentity::of(
            ShardKind::calibration,
            {{"the model's checksum", std::format("{:08x}", calibrate::checksum_of(model))},
             {"the data's checksum",
              std::format("{:08x}", split_.value().calibration().checksum())}},
            host_),
        shard, std::move(packer).take());
  }

  const Remarks& remarks() const { return remarks_; }

  Quantization run() && {
    const std::string& side_file = request_.encodings_to_write;
    // A wrong name is refused before the long part.
    if (!side_file.empty()) side_files::side_format_for(side_file);
    EncodedModel encoded = make();
    if (!target_) keep_loadable(encoded, host_.runtime, remarks_);
    QuantizedResult result(encoded, target_, request_.output);
    const std::optional<PassesAround::Postprocessed> post = around_.postprocess(result.written);
    if (post) {
      result.written = post->comparable;
      if (target_) result.on_target.emplace(lift_whole(post->comparable), *target_);
      if (!side_file.empty()) encoded = lift_whole(post->result);
    }
    if (!side_file.empty())
      result_.encodings = side_files_for(side_file, encoded, given_, remarks_);
    encoded = {};
    analyse(result);
    if (post) result.written = post->result;
    result_.model = result.files();
    return std::move(result_);
  }

 private:
  const targets::Target* target() const { return target_ ? &*target_ : nullptr; }
  bool is_amending() const { return !request_.amend.empty() || !request_.remedies.empty(); }

  /// What is calibrated and quantized.
  const Model& source() const { return preprocessed_ ? *preprocessed_ : original_; }

  void read_model() {
    Document document = load_document(host_.files, request_.model);
    given_ = original_ = document.model;
    if (settings_.precision_level != config::kSimplifyOnlyLevel) refuse_quantized(original_);
    const auto needs_codes = [](const passes::PassStep& step) {
      return step.pass->needs_quantizers();
    };
    if (settings_.precision_level == config::kFloat16Level &&
        std::ranges::any_of(around_.passes().after, needs_codes))
      throw InputError("postprocess_passes",
                       "some are for Q/DQ models, and the result is to be a float model",
                       "Leave them out");
    const std::optional<Document> prepared = around_.preprocess(std::move(document));
    if (!prepared) return;
    preprocessed_ = prepared->model;
    if (!passes::has_same_ends(original_.graph, preprocessed_->graph)) original_ = *preprocessed_;
    if (const std::string& path = around_.passes().preprocessed_model; !path.empty())
      result_.preprocessed = document_files(*prepared, std::string(file_name(path)));
  }

  EncodedModel quantize() {
    std::optional<calibrate::Calibration> saved = load_statistics();
    if (!saved || !request_.data.data.empty() || is_amending()) {
      open_data(is_static() || settings_.precision_level == config::kFloat16Level || is_amending());
    }
    if (saved && !data_ && (settings_.precision_level > 0 || settings_.finetune_level > 1)) {
      throw InputError("--statistics",
                       "precision levels above 0 and finetune levels above 1 run the model",
                       "Add --data");
    }
    if (request_.data.data.empty() && settings_.precision_level == config::kFloat16Level) {
      remarks_.warnings.emplace_back(
          "There is no data, so overflow was looked for on random inputs alone.");
    }
    Model model = prepared();
    config::select_nodes(request_, original_.graph, model.graph, settings_, remarks_);
    check_inputs();
    EncodedModel encoded = encode(std::move(model), std::move(saved));
    if (!target_) return encoded;
    targets::Imported settled = targets::settle(std::move(encoded), *target_);
    warn_if_unsettled(settled, remarks_);
    return std::move(settled.model);
  }

  EncodedModel amend(const Model& quantized) {
    search::SearchContext search({original_, quantized, task_, target(), request_.fusion},
                                 split_.value().calibration(), host_);
    const quantize::QuantPlan plan = plan_in(request_, search, remarks_);
    EncodedModel amended = search.builder().build(plan);
    report_on_amended(search, amended, remarks_);
    if (!plan.empty()) {
      steps_.push_back(
          {.name = "amend", .changed = plan.size(), .summary = describe(plan, search.models())});
    }
    return amended;
  }

  bool is_static() const { return settings_.precision_level < config::kDynamicLevel; }

  bool calibrates() const {
    return (request_.amend.empty() && is_static()) ||
           std::ranges::any_of(request_.remedies, [](const std::string& word) {
             return quantize::traits_of(quantize::kind_in(word)).needs_data;
           });
  }

  void check_inputs() {
    if (calibrates() && data_) {
      check_random_inputs(data_->set(), request_.data, request_.random_inputs, remarks_);
    } else if (request_.random_inputs) {
      remarks_.warnings.emplace_back(kRandomInputsUnused);
    }
  }

  std::optional<calibrate::Calibration> load_statistics() const {
    if (request_.statistics.empty() || !is_static()) return std::nullopt;
    calibrate::Calibration saved =
        calibrate::read_statistics(host_.files.open(request_.statistics), request_.statistics);
    if (saved.model_checksum != calibrate::checksum_of(source())) {
      throw InputError(request_.statistics,
                       std::format("they are of another model than {}", file_name(request_.model)),
                       "Leave out --statistics, and calibrate with --data");
    }
    return saved;
  }

  DataSplit split_of(const SampleSet& all) const {
    // A remedy is fitted to the same samples as it was for its proof.
    if (!request_.set_aside)
      return is_amending() ? DataSplit(all) : DataSplit::sparing_small_sets(all);
    if (*request_.set_aside < 0 || std::cmp_greater_equal(*request_.set_aside, all.size())) {
      throw InputError(std::format("--set-aside {}", *request_.set_aside),
                       "there are " + counted(all.size(), "sample"),
                       "Give a number that leaves some to calibrate on");
    }
    return {all, static_cast<size_t>(*request_.set_aside)};
  }

  void open_data(bool needs_data, const Model* quantized = nullptr) {
    data_options_ =
        settle_normalization({original_, quantized}, request_.data, host_).required_by(remarks_);
    try {
      const JobSamples& data =
          data_.emplace(original_, data_options_, request_.most_samples, host_, remarks_);
      const SampleSet selection = split_.emplace(split_of(data.set())).selection();
      // Whether the model runs on them shows here.
      if (request_.amend.empty()) {
        evaluator_.emplace(
            search::criterion_for(original_, selection.load(0), task_, target(), host_), selection,
            "Measuring", host_);
      }
    } catch (const InputError& error) {
      split_.reset();
      data_.reset();
      if (needs_data || request_.data != DataOptions() || request_.set_aside) throw;
      remarks_.warnings.push_back(
          std::format("The result was not measured, as random inputs do not do. {}", error.what()));
    }
  }

  int64_t opset() const {
    const quantize::Scheme& scheme = settings_.scheme;
    int64_t least = 0;
    if (settings_.precision_level <= config::kDynamicLevel)
      least = oldest_opset_for(scheme.weights.type);
    if (is_static()) least = std::max(least, oldest_opset_for(scheme.activations.type));
    if (!request_.opset) return std::max(least, opset_of(source()));
    if (*request_.opset < std::max<int64_t>(least, 1)) {
      throw InputError(std::format("--opset {}", *request_.opset),
                       "its quantizers lack what this scheme needs",
                       std::format("Give {} or more", std::max<int64_t>(least, 1)));
    }
    return *request_.opset;
  }

  Model prepared() {
    host_.progress.report("Preparing the model", 0, 0);
    Model model = source();
    if (settings_.precision_level != config::kSimplifyOnlyLevel &&
        form_of(model.graph) == "float16") {
      const size_t nodes = widen_to_float32(model).size();
      steps_.push_back({.name = "widen_to_float32",
                        .changed = nodes,
                        .summary = "widened " + counted(nodes, "node")});
    }
    if (const int64_t from = opset_of(model), to = opset(); from != to) {
      convert_opset(model, to);
      steps_.push_back({.name = "convert_opset",
                        .changed = model.graph.nodes.size(),
                        .summary = std::format("went from opset {} to {}", from, to)});
    }
    if (request_.simplify && !preprocessed_) simplify_if_sound(model);
    infer_static_types(model);
    return model;
  }

  void simplify_if_sound(Model& model) {
    Model simple = model;
    std::vector<PassResult> passes = blaming(
        original_, "of its constants", [&] { return passes::simplify(simple, host_.runtime); });
    if (passes.empty()) return;
    const auto measure = [&](const Model& each) {
      return lowest_sqnr_db(evaluator_.value().first(1).score(each).analysis);
    };
    std::optional<double>& sqnr_db = passes.back().sqnr_db;
    if (data_) sqnr_db = measure(simple);
    // Random operators, or the widening of float16, may keep even the unchanged model from the
    // mark.
    const bool is_sound =
        sqnr_db.value_or(kSameFunctionDb) >= kSameFunctionDb || *sqnr_db > measure(model) - 6;
    if (is_sound) model = std::move(simple);
    for (PassResult& pass : passes) {
      pass.kept = is_sound;
      steps_.push_back(std::move(pass));
    }
  }

  calibrate::PartialCalibration calibrate_part(const Model& model, Shard shard) {
    return calibrate::calibrate(model, quantize::tensors_to_calibrate(model.graph), split_.value(),
                                shard, host_, remarks_);
  }

  calibrate::Calibration calibration_for(const Model& model,
                                         std::optional<calibrate::Calibration> saved) {
    if (!saved) {
      calibrate::Calibration fresh = calibrate_part(model, {}).finish();
      fresh.model_checksum = calibrate::checksum_of(source());
      result_.statistics = calibrate::write_statistics(fresh);
      return fresh;
    }
    for (const std::string& name : quantize::tensors_to_calibrate(model.graph)) {
      if (saved->fitted.find(name) && saved->all.find(name)) continue;
      if (model.graph.element_type(name) != ElementType::float32) continue;
      throw InputError(request_.statistics,
                       "they lack the tensor '" + name + "', as the model was prepared otherwise",
                       "Leave out --statistics, and calibrate with --data");
    }
    remarks_.notes.push_back(std::format("The ranges come from {}: {}.",
                                         file_name(request_.statistics),
                                         counted(saved->all.samples, "sample")));
    if (!data_) {
      remarks_.warnings.emplace_back(
          "Without --data, channels were not equalized, no step was checked and the result was not "
          "measured.");
    }
    saved_checksums_ = saved->sample_checksums;
    return std::move(*saved);
  }

  EncodedModel encode(Model model, std::optional<calibrate::Calibration> saved) {
    if (settings_.precision_level == config::kSimplifyOnlyLevel) return {std::move(model)};
    const size_t earlier_warnings = remarks_.warnings.size();
    quantize::report_subgraphs(model.graph, remarks_);
    const quantize::QuantizeContext context{
        settings_, host_,  split_ ? &*split_ : nullptr,        steps_,
        remarks_,  gains_, request_.encodings_to_write.empty()};
    EncodedModel encoded;
    if (is_static()) {
      const calibrate::Calibration calibration = calibration_for(model, std::move(saved));
      encoded = search::quantize_statically(std::move(model), calibration, context,
                                            evaluator_ ? &*evaluator_ : nullptr);
    } else {
      const auto quantizer = settings_.precision_level == config::kDynamicLevel
                                 ? quantize::quantize_dynamically
                                 : quantize::convert_to_float16;
      encoded = quantizer(std::move(model), context);
    }
    if (encoded.encodings.tensors.empty() && encoded.encodings.half.empty()) {
      refuse_float_result(std::span(remarks_.warnings).subspan(earlier_warnings));
    }
    return encoded;
  }

  /// The quantizer's warnings name the layers that it had to leave in float.
  [[noreturn]] void refuse_float_result(std::span<const std::string> warnings) const {
    std::string cause = "nothing was quantized, as every layer stays in float";
    if (!warnings.empty()) cause += ". " + join(warnings, " ");
    if (cause.ends_with('.')) cause.pop_back();
    const bool is_limited =
        !request_.keep_float.empty() || !request_.truncate.empty() || !request_.regions.empty();
    throw InputError(request_.model, cause,
                     is_limited ? "Keep fewer layers in float, or use the float model as it is"
                                : "Check that it has convolutions or matrix products in float32, "
                                  "outside any If, Loop or Scan");
  }

  std::optional<Gap> gap_in_split(const DataSplit& split) const {
    if (!calibrates()) return std::nullopt;
    if (!split.has_own_report())
      return gap_of_fitted_samples("the model was fitted to the same samples");
    if (!saved_checksums_) return std::nullopt;
    const SampleSet report = split.report();
    bool may_overlap = saved_checksums_->empty();
    for (size_t i = 0; i < report.size(); ++i)
      may_overlap |= std::ranges::count(*saved_checksums_, report.checksum(i)) > 0;
    if (!may_overlap) return std::nullopt;
    return gap_of_fitted_samples("the ranges of --statistics may be from the same samples");
  }

  void analyse(const QuantizedResult& result) {
    const std::unique_ptr<Samples> samples = request_.analyse && split_ && around_.result_runs()
                                                 ? split_->report().as_samples()
                                                 : nullptr;
    evaluator_.reset();
    if (samples) {
      remarks_.notes.push_back(note_on_report(split_.value()));
      if (std::optional<Gap> gap = gap_in_split(split_.value()))
        remarks_.gaps.push_back(std::move(*gap));
    }
    Analysis& analysis = result_.analysis;
    analysis = result.analyse(original_, samples.get(), task_, request_.fusion,
                              is_amending() || preprocessed_ ? nullptr : &gains_, remarks_, host_);
    analysis.passes = std::move(steps_);
    heed_labels(original_, data_options_, analysis, host_);
    if (!samples || !diagnose::calls_for_a_cause(analysis)) return;
    if (!request_.diagnose) {
      analysis.findings_missing = kDiagnosisIsOff;
      return judge(analysis);
    }
    const std::unique_ptr<Samples> all = data_.value().set().as_samples();
    diagnose::diagnose(
        {.deployment = {original_, result.written, task_, target(), request_.fusion},
         .invocation = {request_.output, target_ ? request_.target : "", request_.fusion},
         .samples = *all,
         .has_data = !request_.data.data.empty()},
        analysis, host_);
    judge(analysis);
  }

  const config::QuantizeRequest& request_;
  const Host& host_;
  Remarks remarks_;
  metrics::TaskChoice task_;
  std::optional<targets::Target> target_;
  quantize::QuantizeSettings settings_;
  Model given_;
  Model original_;  ///< the same, unless the passes change its inputs or outputs
  std::optional<Model> preprocessed_;
  DataOptions data_options_;  ///< the request's, with the normalization settled
  std::optional<JobSamples> data_;
  std::optional<DataSplit> split_;
  std::optional<search::Evaluator> evaluator_;            ///< on the selection
  std::optional<std::vector<uint32_t>> saved_checksums_;  ///< of the samples behind --statistics
  std::vector<PassResult> steps_;
  PassesAround around_;
  align::Gains gains_;
  Quantization result_;
};

}  // namespace

Quantization run_quantize(const config::QuantizeRequest& request, const Host& host) {
  return QuantizeJob(request, host).run();
}

Model quantized_model(const config::QuantizeRequest& request, const Host& host, Remarks& remarks) {
  QuantizeJob job(request, host);
  EncodedModel encoded = job.make();
  for (const std::string& warning : job.remarks().warnings) {
    if (std::ranges::count(remarks.warnings, warning) == 0) remarks.warnings.push_back(warning);
  }
  return write_encodings(std::move(encoded.model), encoded.encodings);
}

std::string run_calibration_shard(const config::QuantizeRequest& request, Shard shard,
                                  const Host& host) {
  return QuantizeJob(request, host).calibrate_on(shard);
}

}  // namespace quantscope::jobs
