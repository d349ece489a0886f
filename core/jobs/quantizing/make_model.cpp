#include "core/jobs/quantizing/make_model.h"

#include <format>

#include "core/base/strings.h"
#include "core/calibrate/statistics_file.h"
#include "core/config/quantize_flags.h"
#include "core/encodings/float16.h"
#include "core/encodings/form.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/operators.h"
#include "core/jobs/compare_job.h"
#include "core/jobs/model_summary.h"
#include "core/jobs/normalization/settle.h"
#include "core/jobs/on_target.h"
#include "core/jobs/quantizing/amend_request.h"
#include "core/jobs/quantizing/random_inputs.h"
#include "core/jobs/shards/shard_file.h"
#include "core/passes/simplify.h"
#include "core/quantize/full_coverage.h"
#include "core/quantize/hazards.h"
#include "core/quantize/placement.h"
#include "core/run/failures.h"
#include "core/search/static_quantizer.h"
#include "core/search/weight_quantizer.h"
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

class ModelMaker {
 public:
  ModelMaker(QuantizeState& state, const Host& host)
      : state_(state),
        request_(state.request),
        settings_(state.settings),
        remarks_(state.remarks),
        host_(host) {}

  EncodedModel make() {
    host_.progress.report("Reading the model", 0, 0);
    read_model();
    if (!request_.amend.empty()) {
      const Model quantized = load_quantized(request_, state_.speech.get(), host_.files);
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
    if (!state_.is_static() || !request_.amend.empty() || !request_.statistics.empty()) {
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
              std::format("{:08x}", state_.split.value().calibration().checksum())}},
            host_),
        shard, std::move(packer).take());
  }

 private:
  /// What is calibrated and quantized.
  const Model& source() const {
    return state_.preprocessed ? state_.preprocessed->model : state_.original;
  }

  void read_model() {
    if (state_.speech) state_.given = {state_.speech->reference()};
    if (!state_.given) state_.given = load_document(host_.files, request_.model);
    state_.original = state_.given->model;
    if (settings_.format != quantize::Format::float32) refuse_quantized(state_.original);
    const auto needs_codes = [](const passes::PassStep& step) {
      return step.pass->needs_quantizers();
    };
    if (settings_.format == quantize::Format::float16 &&
        std::ranges::any_of(state_.passes.passes().after, needs_codes))
      throw InputError("postprocess_passes",
                       "some are for Q/DQ models, and the result is to be a float model",
                       "Leave them out");
    if (state_.target && request_.amend.empty())
      state_.passes.add_those_of(*state_.target, state_.original);
    state_.preprocessed = state_.passes.preprocess(*state_.given);
    if (settings_.scheme.needs_codes_everywhere()) choose_for_full_coverage();
    if (passes::has_same_ends(state_.original.graph, source().graph)) return;
    state_.original = source();
    state_.data.reset();
  }

  void choose_for_full_coverage() {
    const std::string& target = state_.target.value().name;
    if (!request_.keep_float.empty() || !request_.truncate.empty() ||
        settings_.float_budget.share_of_noise > 0 ||
        settings_.coverage != quantize::Coverage::all) {
      throw InputError(
          "--target " + request_.target, target + " needs every node on codes",
          "Leave out the flags that keep layers in float, and widen them with --remedy 16-bit");
    }
    if (!request_.activations.empty() ||
        quantize::coverage_for(source().graph, quantize::Coverage::automatic) ==
            quantize::Coverage::all)
      return;
    settings_.scheme.activations = state_.target->activations.grid_for(ElementType::uint16);
    remarks_.notes.push_back(std::format(
        "Activations are {}, as a transformer's norms and sums lose too much in 8 bits.",
        name_of(settings_.scheme.activations.type)));
  }

  std::vector<std::string> tensors_to_calibrate(const Graph& graph) const {
    return settings_.scheme.needs_codes_everywhere() ? quantize::uncovered_activations(graph, {})
                                                     : quantize::tensors_to_calibrate(graph);
  }

  EncodedModel quantize() {
    std::optional<calibrate::Calibration> saved = load_statistics();
    if (!saved || !request_.data.data.empty() || state_.is_amending()) {
      open_data(state_.calibrates() || settings_.format == quantize::Format::float16 ||
                state_.is_amending());
    }
    if (saved && !state_.data &&
        (settings_.float_budget.share_of_noise > 0 || settings_.finetune_level > 1)) {
      throw InputError("--statistics",
                       "precision levels above 0 and finetune levels above 1 run the model",
                       "Add --data");
    }
    if (request_.data.data.empty() && settings_.format == quantize::Format::float16) {
      remarks_.warnings.emplace_back(
          "There is no data, so overflow was looked for on random inputs alone.");
    }
    Model model = prepared();
    config::select_nodes(request_, state_.original.graph, model.graph, settings_, remarks_);
    check_inputs();
    EncodedModel encoded = encode(std::move(model), std::move(saved));
    if (!state_.target) return encoded;
    targets::Imported settled = targets::settle(std::move(encoded), *state_.target);
    warn_if_unsettled(settled, remarks_);
    return std::move(settled.model);
  }

  EncodedModel amend(const Model& quantized) {
    RemedyWords words(request_);
    return amend_parts(
        {state_.original, quantized, state_.task, state_.target_or_null(), request_.fusion},
        state_.split.value().calibration(), host_,
        [&](search::SearchContext& search, const Model& given, size_t part, size_t parts) {
          const quantize::QuantPlan plan = words.plan_for(search, part + 1 == parts, remarks_);
          if (!plan.empty()) {
            state_.steps.push_back({.name = "amend",
                                    .changed = plan.size(),
                                    .summary = describe(plan, search.models())});
          }
          return finish_amended(search, given, plan, search.builder().build(plan), remarks_);
        });
  }

  void check_inputs() {
    if (state_.calibrates() && state_.data) {
      check_random_inputs(state_.data->set(), request_.data, request_.random_inputs, remarks_);
    } else if (request_.random_inputs) {
      remarks_.warnings.emplace_back(kRandomInputsUnused);
    }
  }

  std::optional<calibrate::Calibration> load_statistics() const {
    if (request_.statistics.empty() || !state_.is_static()) return std::nullopt;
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
    // One window of few may hold all the word errors.
    if (state_.speech && !state_.calibrates() && !request_.set_aside) return {all, 0};
    // A remedy is fitted to the same samples as it was for its proof.
    if (!request_.set_aside)
      return state_.is_amending() ? DataSplit(all) : DataSplit::sparing_small_sets(all);
    if (*request_.set_aside < 0 || std::cmp_greater_equal(*request_.set_aside, all.size())) {
      throw InputError(std::format("--set-aside {}", *request_.set_aside),
                       "there are " + counted(all.size(), "sample"),
                       "Give a number that leaves some to calibrate on");
    }
    return {all, static_cast<size_t>(*request_.set_aside)};
  }

  void open_data(bool needs_data, const Model* quantized = nullptr) {
    if (!state_.data) {
      state_.data_options = settle_normalization({state_.original, quantized}, request_.data, host_)
                                .required_by(remarks_);
    }
    try {
      if (!state_.data) {
        state_.data = std::make_shared<JobSamples>(state_.original, state_.data_options,
                                                   request_.most_samples, host_, remarks_,
                                                   state_.speech.get());
      }
      const SampleSet selection = state_.split.emplace(split_of(state_.data->set())).selection();
      // Whether the model runs on them shows here.
      if (request_.amend.empty()) {
        evaluator_.emplace(search::criterion_for(state_.original, selection.load(0), state_.task,
                                                 state_.target_or_null(), host_),
                           selection, "Measuring", host_);
      }
    } catch (const InputError& error) {
      state_.split.reset();
      state_.data.reset();
      if (needs_data || request_.data != DataOptions() || request_.set_aside) throw;
      remarks_.warnings.push_back(
          std::format("The result was not measured, as random inputs do not do. {}", error.what()));
    }
  }

  int64_t opset() const {
    const quantize::Scheme& scheme = settings_.scheme;
    int64_t least = 0;
    // Packed operators are in a domain of their own, and writing raises the opset for the rest.
    const bool packs = settings_.packs_blocks;
    if (settings_.format <= quantize::Format::weights_only) {
      least = oldest_opset_for(packs ? ElementType::int8 : scheme.weights.type);
      if (scheme.block_size > 0 && !packs) least = std::max(least, kFirstOpsetWithBlocks);
    }
    if (state_.is_static()) least = std::max(least, oldest_opset_for(scheme.activations.type));
    // ONNX Runtime has no kernels for the quantizers of later opsets.
    constexpr int64_t kLastOpsetWithQuantizers = 27;
    const bool has_quantizers = settings_.format != quantize::Format::float16 &&
                                settings_.format != quantize::Format::float32;
    const int64_t most = has_quantizers ? kLastOpsetWithQuantizers : INT64_MAX;
    if (!request_.opset) return std::clamp(opset_of(source()), least, most);
    if (*request_.opset > most) {
      throw InputError(std::format("--opset {}", *request_.opset),
                       "ONNX Runtime does not run its quantizers",
                       std::format("Give {} or less", most));
    }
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
    if (settings_.format != quantize::Format::float32 && form_of(model.graph) == Form::float16) {
      const size_t nodes = widen_to_float32(model).size();
      state_.steps.push_back({.name = "widen_to_float32",
                              .changed = nodes,
                              .summary = "widened " + counted(nodes, "node")});
    }
    if (const int64_t from = opset_of(model), to = opset(); from != to) {
      convert_opset(model, to);
      state_.steps.push_back({.name = "convert_opset",
                              .changed = model.graph.nodes.size(),
                              .summary = std::format("went from opset {} to {}", from, to)});
    }
    if (request_.simplify && !state_.preprocessed) simplify_if_sound(model);
    infer_static_types(model);
    return model;
  }

  void simplify_if_sound(Model& model) {
    Model simple = model;
    std::vector<PassResult> results = blaming(state_.original, "of its constants", [&] {
      return passes::simplify(simple, host_.runtime);
    });
    if (results.empty()) return;
    const auto measure = [&](const Model& each) {
      return lowest_sqnr_db(evaluator_.value().first(1).score(each).analysis);
    };
    std::optional<double>& sqnr_db = results.back().sqnr_db;
    if (state_.data) sqnr_db = measure(simple);
    // Random operators, or the widening of float16, may keep even the unchanged model from the
    // mark.
    const bool is_sound = sqnr_db.value_or(passes::kSameFunctionDb) >= passes::kSameFunctionDb ||
                          *sqnr_db > measure(model) - 6;
    if (is_sound) model = std::move(simple);
    for (PassResult& pass : results) {
      pass.kept = is_sound;
      state_.steps.push_back(std::move(pass));
    }
  }

  calibrate::PartialCalibration calibrate_part(const Model& model, Shard shard) {
    return calibrate::calibrate(model, tensors_to_calibrate(model.graph), state_.split.value(),
                                shard, host_, remarks_);
  }

  calibrate::Calibration calibration_for(const Model& model,
                                         std::optional<calibrate::Calibration> saved) {
    if (!saved) {
      calibrate::Calibration fresh = calibrate_part(model, {}).finish();
      fresh.model_checksum = calibrate::checksum_of(source());
      state_.statistics = calibrate::write_statistics(fresh);
      return fresh;
    }
    for (const std::string& name : tensors_to_calibrate(model.graph)) {
      if (saved->fitted.find(name) && saved->all.find(name)) continue;
      if (model.graph.element_type(name) != ElementType::float32) continue;
      throw InputError(request_.statistics,
                       "they lack the tensor '" + name + "', as the model was prepared otherwise",
                       "Leave out --statistics, and calibrate with --data");
    }
    remarks_.notes.push_back(std::format("The ranges come from {}: {}.",
                                         file_name(request_.statistics),
                                         counted(saved->all.samples, "sample")));
    if (!state_.data) {
      remarks_.warnings.emplace_back(
          "Without --data, channels were not equalized, no step was checked and the result was not "
          "measured. It may saturate on x86 without VNNI.");
    }
    state_.saved_checksums = saved->sample_checksums;
    return std::move(*saved);
  }

  EncodedModel encode(Model model, std::optional<calibrate::Calibration> saved) {
    if (settings_.format == quantize::Format::float32) return {std::move(model)};
    const size_t earlier_warnings = remarks_.warnings.size();
    quantize::report_subgraphs(model.graph, remarks_);
    const bool has_side_file = !request_.encodings_to_write.empty();
    const quantize::QuantizeContext context{settings_,
                                            host_,
                                            state_.split ? &*state_.split : nullptr,
                                            state_.steps,
                                            remarks_,
                                            state_.gains,
                                            !has_side_file,
                                            request_.target.empty() && !has_side_file};
    EncodedModel encoded;
    if (state_.is_static()) {
      // Smoothing moves noise into the weights, from where tuned rounding takes it out again.
      if (!request_.finetune_level && !has_side_file && evaluator_ &&
          quantize::coverage_for(model.graph, settings_.coverage) == quantize::Coverage::products)
        settings_.finetune_level = 3;
      calibrate::Calibration calibration = calibration_for(model, std::move(saved));
      encoded = search::quantize_statically(std::move(model), std::move(calibration), context,
                                            evaluator_ ? &*evaluator_ : nullptr);
    } else if (request_.weights_only) {
      encoded = search::quantize_weights_only(
          std::move(model), context, evaluator_ && state_.has_data() ? &*evaluator_ : nullptr);
    } else {
      const auto quantizer = settings_.format == quantize::Format::dynamic
                                 ? quantize::quantize_dynamically
                                 : quantize::convert_to_float16;
      encoded = quantizer(std::move(model), context);
    }
    if (encoded.encodings.tensors.empty() && encoded.encodings.nodes.empty()) {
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

  QuantizeState& state_;
  const config::QuantizeRequest& request_;
  quantize::QuantizeSettings& settings_;
  Remarks& remarks_;
  const Host& host_;
  std::optional<search::Evaluator> evaluator_;  ///< on the selection
};

}  // namespace

QuantizeState::QuantizeState(const config::QuantizeRequest& asked, const Host& host)
    : request(asked),
      remarks(asked.remarks),
      task(parse_task(asked.task, asked.metric, asked.main_outputs)),
      target(asked.target == targets::kStandardTarget
                 ? std::nullopt
                 : target_to_run(asked.target, asked.fusion, host)),
      settings(asked.amend.empty() ? config::parse_settings(asked, target_or_null(), remarks)
                                   : quantize::QuantizeSettings()),
      passes(asked, host, steps, remarks) {
  check_amending(asked, remarks);
  speech = open_speech(asked, host, remarks);
  if (speech) task = speech->task(std::move(task));
}

bool QuantizeState::calibrates() const {
  const bool tunes_weights = request.weights_only && has_data() && settings.finetune_level > 0;
  return (request.amend.empty() && (is_static() || tunes_weights)) ||
         std::ranges::any_of(request.remedies, [](const std::string& word) {
           return quantize::traits_of(quantize::kind_in(word)).needs_data;
         });
}

EncodedModel make_model(QuantizeState& state, const Host& host) {
  return ModelMaker(state, host).make();
}

std::string calibrate_shard(QuantizeState& state, Shard shard, const Host& host) {
  return ModelMaker(state, host).calibrate_on(shard);
}

}  // namespace quantscope::jobs
