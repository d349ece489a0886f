#include "core/jobs/tune_job.h"

#include <chrono>
#include <format>

#include "core/analysis/judging/language_status.h"
#include "core/analysis/judging/verdict.h"
#include "core/base/strings.h"
#include "core/config/quantize_flags.h"
#include "core/config/xslim_config.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/compare_job.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/normalization/label_gap.h"
#include "core/jobs/quantizing/amend_request.h"
#include "core/jobs/quantizing/job_samples.h"
#include "core/jobs/quantizing/loadable.h"
#include "core/jobs/quantizing/make_model.h"
#include "core/jobs/quantizing/quantized_result.h"
#include "core/jobs/quantizing/random_inputs.h"
#include "core/quantize/placement.h"
#include "core/search/as_deployed.h"
#include "core/search/tuner.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr size_t kFewestSamples = 4;
constexpr size_t kMostToJudge = 128;

/// Passes progress on, and ends the search when its time is up.
class Alarm final : public Progress {
 public:
  explicit Alarm(Progress& listener) : listener_(listener) {}

  void report(std::string_view stage, size_t done, size_t total) override {
    has_rung_ |= deadline && Clock::now() >= *deadline;
    if (deadline && has_rung_) throw Cancelled();
    listener_.report(stage, done, total);
  }
  bool has_rung() const { return has_rung_; }

  std::optional<Clock::time_point> deadline;

 private:
  Progress& listener_;
  bool has_rung_ = false;
};

void check(const config::TuneRequest& request) {
  if (request.start.data.data.empty()) {
    throw InputError("--data",
                     "it is missing, and remedies are fitted to real samples and judged on them",
                     "Give 100 or more");
  }
  if (request.seconds && !(*request.seconds > 0 && *request.seconds < 1e9)) {
    throw InputError("--time-budget " + number_text(*request.seconds), "it is no length of time",
                     "Give a number of seconds, such as 600");
  }
  if (request.most_wide_share &&
      !(*request.most_wide_share >= 0 && *request.most_wide_share <= 1)) {
    throw InputError("--max-wide-share " + number_text(*request.most_wide_share), "it is no share",
                     "Give a fraction from 0 to 1, such as 0.25");
  }
  if (!request.goal.empty() && !Gate(request.goal, "--goal").favours_accuracy()) {
    throw InputError("--goal '" + request.goal + "'",
                     "the worse a model is, the better it meets that",
                     "Say what is to hold, such as 'sqnr_db>=30' or 'accuracy_drop<=1'");
  }
}

search::Tuner::Formats allowed_formats(const config::TuneRequest& request,
                                       const std::optional<targets::Target>& target) {
  search::Tuner::Formats formats;
  for (const std::string& word : request.allow) {
    if (word != "float" && word != "dynamic" && word != "float16")
      throw InputError("--allow " + word, "there is no such format",
                       "Use dynamic, float16 or float");

    if (target && (word != "float" || !target->is_processor())) {
      throw InputError("--allow " + word, target->name + " is simulated in static integers only",
                       "Leave it out, or --target");
    }
    // A dynamic model computes in float32 between its products anyway.
    formats.float_layers |= word == "float" || word == "dynamic";
    formats.dynamic |= word == "dynamic";
    formats.float16 |= word == "float16";
  }
  return formats;
}

/// Rebuilt from what may stay. The user gives the data and its preprocessing again.
config::QuantizeRequest without_paths(config::QuantizeRequest request) {
  const DataOptions& data = request.data;
  request.data = {.input_shape = data.input_shape,
                  .samples = data.samples,
                  .seed = data.seed,
                  .sequence_length = data.sequence_length,
                  .sample_rate = data.sample_rate,
                  .hop = data.hop};
  for (std::string* path : {&request.model, &request.amend, &request.target})
    *path = std::string(file_name(*path));
  return request;
}

/// The threshold of a fine verdict, on the figure that decides it.
std::string default_goal(const search::Score& start) {
  if (start.wer) return std::format("wer<={}", kFineWer);
  const LanguageFigures own = figures_for_db(start.analysis, 0);
  if (own.kl) return std::format("kl<={}", kFineKl);
  if (own.pooled_cosine) return std::format("pooled_cosine>={}", kFinePooledCosine);
  const auto is_covered = [](const OutputResult& output) {
    return !output.is_main || output.agreement;
  };
  return std::ranges::all_of(start.analysis.outputs, is_covered)
             ? std::format("agreement>={}", kFineAgreement)
             : std::format("sqnr_db>={}", kFineSqnrDb);
}

Gate goal_for(const std::string& expression, const search::Score& start) {
  if (expression.empty()) return Gate(default_goal(start));
  Gate goal(expression, "--goal");
  const bool is_of_error = goal.figure() == "sqnr_db" || goal.figure() == "cosine";
  if (!is_of_error && !goal.value_in(start.analysis)) {
    throw InputError(
        "--goal '" + expression + "'", "there is no such figure for this model and data",
        goal.figure() == "accuracy_drop" ? "Add --labels"
                                         : "Name the model's task with --task, or aim at sqnr_db");
  }
  return goal;
}

class TuneJob {
 public:
  TuneJob(const config::TuneRequest& request, const Host& host, const AttemptListener& listener)
      : request_(request),
        listener_(listener),
        start_(request.start),
        alarm_(host.progress),
        host_{host.runtime, host.files, host.workers, alarm_, host.tensor_memory},
        remarks_(start_.remarks),
        task_(parse_task(request.task, start_.metric, start_.main_outputs)),
        target_(start_.target == targets::kStandardTarget
                    ? std::nullopt
                    : target_to_run(start_.target, start_.fusion, host)) {}

  Tuned run() && {
    check(request_);
    allowed_ = allowed_formats(request_, target_);
    check_amending(start_, remarks_);
    host_.progress.report("Reading the models", 0, 0);
    speech_ = open_speech(start_, host_, remarks_);
    if (speech_) task_ = speech_->task(std::move(task_));
    document_ = speech_ ? Document{speech_->reference()} : load_document(host_.files, start_.model);
    const Model& original = document_.model;
    refuse_quantized(original);
    std::optional<Model> given;
    if (!start_.amend.empty()) given = load_quantized(start_, speech_.get(), host_.files);
    const FedModels models{original, given ? &*given : nullptr};
    start_.data = settle_normalization(models, start_.data, host_).required_by(remarks_);
    data_ = std::make_shared<JobSamples>(original, start_.data, start_.most_samples, host_,
                                         remarks_, speech_.get());
    // Ranges would be fitted to this data, and a good model lost if it is the wrong one.
    if (const auto contradiction =
            contradiction_with_encoding(models, data_->ranges(), host_.files))
      throw refusal_for(contradiction->gap);
    const SampleSet& all = data_->set();
    check_random_inputs(all, start_.data, start_.random_inputs, remarks_);
    if (all.size() < kFewestSamples) {
      throw InputError("--data",
                       std::format("it has {}, too few to search on some and report on others",
                                   counted(all.size(), "sample")),
                       "Give 100 or more");
    }
    if (const auto sample = all.one_with_nan()) {
      throw InputError(*sample, "it holds NaN, on which no quantized model can agree",
                       "Fix that sample, or leave it out");
    }
    const DataSplit split = DataSplit::for_a_search(all);
    // The search chooses among dozens of models, so its selection is as large as a report.
    const SampleSet fitting = DataSplit(split.calibration()).calibration();
    // So that the config makes `quantize` fit to the same samples.
    start_.set_aside = all.size() - fitting.size();
    if (!split.has_own_report())
      remarks_.gaps.push_back(gap_of_fitted_samples("most of the samples are copies of one"));
    start_.most_samples = all.size();
    if (start_.amend.empty() && !start_.finetune_level)
      start_.finetune_level = first_finetune_level(original.graph);
    const Model quantized = given ? std::move(*given) : model_to_start_from();

    // Even that selection is too small to show an agreement, so fitted samples join it.
    const SampleSet judging = split.calibration().first(kMostToJudge);
    RemedyWords words(start_);
    recipe_ = start_;
    recipe_.remedies.clear();
    EncodedModel tuned = amend_parts(
        {original, quantized, task_, target_ ? &*target_ : nullptr, start_.fusion}, fitting, host_,
        [&](search::SearchContext& search, const Model& present, size_t part, size_t parts) {
          return tune_part(search, present, words.plan_for(search, part + 1 == parts, remarks_),
                           parts == 1, judging, fitting);
        });
    remarks_.notes.push_back(
        std::format("The figures are from {} that the search never saw. It judged by {} others, "
                    "and fitted to {}.",
                    counted(split.report().size(), "sample"), judging.size(), fitting.size()));
    QuantizedResult result(std::move(tuned), target_, start_.output);
    const std::unique_ptr<Samples> reported = split.report().as_samples();
    Analysis analysis =
        result.analyse(original, reported.get(), task_, start_.fusion, nullptr, remarks_, host_);
    analysis.deployed =
        search::measure_as_deployed({original, result.written, task_, target_ ? &*target_ : nullptr,
                                     start_.fusion, result.pair},
                                    *reported, host_);
    heed_labels(original, start_.data, analysis, host_);
    tuning_.figure = goal_->value_in(analysis);
    tuning_.met = tuning_.figure && goal_->holds_for(*tuning_.figure) &&
                  measured_status(analysis) != Status::broken;
    analysis.tuning = std::move(tuning_);
    analysis.findings_missing = "tune tries remedies without looking for one, which compare does";
    judge(analysis);
    return {speech_ ? speech_->files_of(result.written) : result.files(),
            config::write_config(request_.redact ? without_paths(recipe_) : recipe_),
            std::move(analysis)};
  }

 private:
  /// The search itself tries the steps of level 1, except for smoothing, which is no edit of a
  /// plan.
  int first_finetune_level(const Graph& graph) const {
    const quantize::Coverage coverage = quantize::coverage_for(graph, config::coverage_of(start_));
    return coverage == quantize::Coverage::products ? 1 : 0;
  }

  /// Adds to the curve and to the recipe.
  EncodedModel tune_part(search::SearchContext& search, const Model& given,
                         quantize::QuantPlan fixed, bool is_only_part, const SampleSet& judging,
                         const SampleSet& fitting) {
    const Clock::time_point prepared = Clock::now();
    const search::Evaluator plain = search.evaluator(judging, "Measuring");
    const bool counts_words = request_.goal.empty() || Gate(request_.goal).figure() == "wer";
    const search::Evaluator evaluator = counts_words ? plain.transcribing() : plain;
    if (target_) fixed.insert({quantize::EditKind::settling});
    if (!goal_) goal_ = goal_for(request_.goal, search.score_as_given(evaluator));
    // Quantizing anew would leave a nested graph in float.
    const search::Tuner::Formats allowed = is_only_part && !search.nested() && !speech_
                                               ? allowed_
                                               : search::Tuner::Formats{allowed_.float_layers};
    const auto recipe_for = [&](const search::TunedModel& model) {
      if (model.format) return in_format(*model.format);
      config::QuantizeRequest recipe = recipe_;
      recipe.remedies.append_range(quantize::words_for(model.plan, search.models(), !is_only_part));
      return recipe;
    };
    const auto tell = [&](const Attempt& attempt, const search::TunedModel& model) {
      if (listener_) listener_(attempt, recipe_for(model));
    };
    search::Tuner tuner(
        {*goal_, fixed, request_.most_wide_share.value_or(1), allowed, quantizer(), tell}, search,
        evaluator, fitting, host_);
    tuning_.goal = goal_->expression();
    tuning_.search_samples = judging.size();
    // The report takes about as long as measuring the start did.
    if (tuning_.stopped.empty()) tuning_.stopped = run_search(tuner, Clock::now() - prepared);
    for (Attempt& earlier : tuning_.curve) earlier.chosen = false;
    std::ranges::move(tuner.curve(), std::back_inserter(tuning_.curve));

    const search::TunedModel& best = tuner.best();
    recipe_ = recipe_for(best);
    if (best.format) {
      EncodedModel anew = best.model;
      keep_loadable(anew, nullptr, host_.runtime, remarks_);
      return anew;
    }
    return finish_amended(search, given, best.plan, best.model, remarks_);
  }

  /// Returns why it ended early, if it did.
  std::string run_search(search::Tuner& tuner, Clock::duration reserve) {
    if (request_.seconds)
      alarm_.deadline = began_ +
                        std::chrono::duration_cast<Clock::duration>(Seconds(*request_.seconds)) -
                        reserve;
    std::string stopped;
    try {
      tuner.run();
    } catch (const Cancelled&) {
      stopped = alarm_.has_rung() ? "its time was up" : "it was interrupted";
    }
    alarm_.deadline.reset();
    return stopped;
  }

  /// The user's request, less what only static quantization has.
  config::QuantizeRequest in_format(quantize::Format format) const {
    config::QuantizeRequest request{.model = start_.model,
                                    .data = start_.data,
                                    .most_samples = start_.most_samples,
                                    .precision_level = config::precision_level_of(format),
                                    .keep_float = start_.keep_float,
                                    .remedies = start_.remedies,
                                    .set_aside = start_.set_aside};
    if (!start_.amend.empty()) return request;  // the other flags had no effect from the start
    request.truncate = start_.truncate;
    request.opset = start_.opset;
    request.simplify = start_.simplify;
    if (format == quantize::Format::dynamic) {
      request.weights = start_.weights;
      request.per_tensor = start_.per_tensor;
    }
    return request;
  }

  /// From the model and the samples that are open already.
  EncodedModel make(const config::QuantizeRequest& request,
                    std::vector<std::string>& warnings) const {
    QuantizeState state(request, host_);
    state.given = document_;
    state.data = data_;
    EncodedModel model = make_model(state, host_);
    prepend(warnings, state.remarks.warnings);
    return model;
  }

  Model model_to_start_from() {
    config::QuantizeRequest request = start_;
    request.remedies.clear();
    EncodedModel made = make(request, remarks_.warnings);
    return write_encodings(std::move(made.model), made.encodings);
  }

  std::function<EncodedModel(quantize::Format)> quantizer() const {
    return [this](quantize::Format format) {
      std::vector<std::string> ignored;
      return make(in_format(format), ignored);
    };
  }

  const config::TuneRequest& request_;
  const AttemptListener& listener_;
  config::QuantizeRequest start_;
  Clock::time_point began_ = Clock::now();
  Alarm alarm_;
  Host host_;
  Remarks remarks_;
  std::unique_ptr<SpeechPair> speech_;
  metrics::TaskChoice task_;
  std::optional<targets::Target> target_;
  search::Tuner::Formats allowed_;
  std::optional<Gate> goal_;
  Tuning tuning_;
  config::QuantizeRequest recipe_;  ///< which makes the result again
  Document document_;
  std::shared_ptr<const JobSamples> data_;
};

}  // namespace

Tuned run_tune(const config::TuneRequest& request, const Host& host,
               const AttemptListener& listener) {
  return TuneJob(request, host, listener).run();
}

}  // namespace quantscope::jobs
