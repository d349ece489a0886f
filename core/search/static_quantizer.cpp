// The policy of `quantize`: start from the scheme's plan, and keep each further step only if the
// score does not fall. Steps are tried on ranges that have not seen the selection's samples. The
// ranges are then chosen again from all calibration samples, and the weights are tuned against
// those. Smoothing and gates' factors add nodes, so such a model has a plan of its own.

#include "core/search/static_quantizer.h"

#include <format>

#include "core/base/strings.h"
#include "core/calibrate/calibrate.h"
#include "core/quantize/algorithms/gate_factors.h"
#include "core/quantize/algorithms/smoothing.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/embedding_tables.h"
#include "core/quantize/float_nodes.h"
#include "core/quantize/full_coverage.h"
#include "core/quantize/hazards.h"
#include "core/search/saturation.h"
#include "core/search/sensitive_layers.h"
#include "core/search/step_log.h"

namespace quantscope::search {
namespace {

using enum quantize::EditKind;
using quantize::Draft;
using quantize::QuantPlan;

/// A float model, and what is to be quantized in it.
struct Placed {
  Model model;
  std::vector<Layer> layers;  ///< they point into the model
  ByName<Encoding> fixed;     ///< of tensors outside the layers, which no step changes
};

std::vector<Layer> chosen_layers(const Graph& graph, const quantize::QuantizeSettings& settings) {
  return quantize::without(
      quantize::place_quantizers(graph, quantize::coverage_for(graph, settings.coverage)),
      [&](const Node& node) { return settings.float_nodes.contains(node.outputs[0]); });
}

Placed place(Model model, const calibrate::Statistics& statistics,
             const quantize::QuantizeSettings& settings, Remarks& remarks) {
  Placed placed{std::move(model)};
  Graph& graph = placed.model.graph;
  const bool covers_all = settings.scheme.needs_codes_everywhere();
  placed.layers = quantize::without_hazards(chosen_layers(graph, settings), graph, statistics,
                                            !covers_all, remarks);
  if (placed.layers.empty()) return placed;
  quantize::separate_constants(graph, placed.layers);
  if (covers_all) {
    placed.fixed = quantize::encodings_for_the_rest(graph, placed.layers, statistics,
                                                    settings.scheme.activations);
    return placed;
  }
  quantize::warn_of_enclosed_nodes(graph, placed.layers, settings.float_nodes, remarks);
  if (quantize::coverage_for(graph, settings.coverage) == quantize::Coverage::products) {
    for (const std::string& name : quantize::embedding_tables(graph, settings.float_nodes))
      placed.fixed[name] = quantize::encoding_for_table(*graph.constant(name));
  }
  return placed;
}

class StaticQuantizer {
 public:
  StaticQuantizer(Placed placed, const calibrate::Calibration& calibration,
                  const quantize::QuantizeContext& context, const Evaluator* evaluator,
                  StepLog& log)
      : context_(context),
        evaluator_(evaluator),
        log_(log),
        calibration_(calibration),
        layout_(placed.model.graph, std::move(placed.layers), calibration.fitted, context.settings),
        models_(quantize::pair_to_quantize(std::move(placed.model), layout_)),
        builder_(models_, context.split ? std::optional(context.split->fitting()) : std::nullopt,
                 context.settings.scheme.target, context.host) {
    models_.given.encodings.tensors.merge(placed.fixed);
    builder_.set_statistics(calibration_.fitted, calibration_.fitted);
  }

  /// The first step.
  void calibrate() {
    const size_t tensors = quantize::activations_of(layout_.layers, models_.graph()).size();
    attempt({"calibrate", "chose the ranges of", constant(tensors), "tensor"}, {});
  }

  /// The first step of a model with so many smoothed tensors. Returns whether it stays.
  bool calibrate_smoothed(size_t tensors) {
    return attempt({"smooth", "rescaled the features of", constant(tensors), "tensor"}, {});
  }

  /// The first step of a model with factors before so many gates. Returns whether it stays.
  bool calibrate_through_gates(size_t gates) {
    return attempt({"equalize_gates", "rescaled the channels around", constant(gates), "gate"},
                   {{equalization}});
  }

  const quantize::QuantLayout& layout() const { return layout_; }

  /// All further steps.
  EncodedModel finish() && {
    Remarks& remarks = context_.remarks;
    quantize::report_on_data(layout_, models_.graph(), calibration_.all, remarks);
    choose_steps();

    const Encodings tried = std::move(draft_.encoded.encodings);
    builder_.set_statistics(calibration_.fitted, calibration_.all);
    draft_ = builder_.draft(plan_);
    quantize::report_unsettled_ranges(layout_, tried, draft_.encoded.encodings, remarks);
    quantize::report_harmless_clipping(layout_, calibration_.all, draft_.encoded.encodings,
                                       remarks);
    report_biases();
    if (!context_.settings.scheme.needs_codes_everywhere()) report_float_nodes();
    if (context_.settings.finetune_level >= 2 && evaluator_) tune_rounding();
    context_.gains.merge(draft_.source.gains);
    return std::move(draft_.encoded);
  }

 private:
  /// What a step's summary says: "`verb` 3 `noun`s`tail`".
  struct Step {
    std::string name;
    std::string verb;
    std::function<size_t(const Draft&)> count;
    std::string noun = "layer";
    std::string tail;
  };

  static std::function<size_t(const Draft&)> constant(size_t count) {
    return [count](const Draft& /*draft*/) { return count; };
  }

  /// Records the step unless it changes nothing, and returns whether it stays.
  bool attempt(const Step& step, const QuantPlan& edits) {
    context_.host.progress.report("Trying " + step.name, 0, 0);
    QuantPlan plan = plan_ + edits;
    Draft draft = builder_.draft(plan);
    const size_t changed = step.count(draft);
    if (changed == 0) return false;
    const PassResult result{.name = step.name,
                            .changed = changed,
                            .summary = step.verb + " " + counted(changed, step.noun) + step.tail};
    if (!log_.record(result, builder_.finish(draft.encoded, plan_))) return false;
    plan_ = std::move(plan);
    draft_ = std::move(draft);
    return true;
  }

  void choose_steps() {
    if (context_.settings.finetune_level >= 1) {
      attempt({"correct_biases", "corrected", &Draft::corrected_layers}, {{biases}});
      attempt({"balance_kernels", "balanced", &Draft::balanced_layers}, {{balancing}});
      // It can cost far more than it gains, which only a measurement shows.
      if (evaluator_ && context_.may_equalize && !plan_.has_any(equalization))
        attempt({"equalize", "rescaled the channels of",
                 std::bind_front(&StaticQuantizer::count_rescaled, this)},
                {{equalization}});
    }
    if (evaluator_) keep_sensitive_in_float();
    if (evaluator_ && context_.is_for_any_processor) avoid_saturation();
  }

  /// This step is never undone: the score uses exact arithmetic, so it cannot show the gain.
  void avoid_saturation() {
    context_.host.progress.report("Looking for saturation", 0, 0);
    const std::vector<size_t> layers =
        saturating_layers(models_, builder_.finish(draft_.encoded, plan_), *evaluator_);
    if (layers.empty()) return;
    QuantPlan edits;
    edits.add(safe_pairs, layers);
    log_.forget();
    attempt({"avoid_saturation", "coarsened the weights of", constant(layers.size())}, edits);
    context_.remarks.notes.push_back(std::format(
        "These layers got coarser weights, as they would saturate on x86 without VNNI: {}. For "
        "a model that will not run there, add --target onnx to keep the finer weights.",
        first_few(names_of(layers))));
  }

  std::vector<std::string> names_of(const std::vector<size_t>& layers) const {
    std::vector<std::string> names;
    for (const size_t layer : layers) names.push_back(models_.layers[layer].name);
    return names;
  }

  size_t count_rescaled(const Draft& draft) const {
    return static_cast<size_t>(std::ranges::count_if(layout_.layers, [&](const auto& layer) {
      return layer.linear && draft.source.gains.contains(layer.linear->output(models_.graph()));
    }));
  }

  void keep_sensitive_in_float() {
    const std::vector<size_t> layers =
        sensitive_layers(models_, draft_, calibration_.fitted, *evaluator_, context_.host);
    QuantPlan edits;
    edits.add(to_float, layers);
    if (layers.empty() ||
        !attempt({"keep_sensitive_in_float", "kept", constant(layers.size()), "layer", " in float"},
                 edits))
      return;
    context_.remarks.notes.push_back(
        "Kept in float, the most sensitive first: " + join(names_of(layers)) + ".");
  }

  /// Level 3 tunes all layers. Level 2, and level 3 if that does not help, tune the worst third.
  void tune_rounding() {
    const std::vector<size_t> layers = quantize::layers_by_weight_noise(
        layout_, draft_.source, draft_.encoded.encodings, calibration_.all);
    if (layers.empty()) return;
    const size_t samples =
        quantize::samples_to_tune_on(models_.exact, context_.split->fitting(), context_.host)
            .size();
    log_.start_from(builder_.finish(draft_.encoded, plan_));
    const auto tune_first = [&](size_t count, const char* name) {
      QuantPlan edits;
      edits.add(last_rounding, std::span(layers).first(count));
      return attempt({name, "rounded the weights of", constant(count), "layer",
                      " on " + counted(samples, "sample")},
                     edits);
    };
    const size_t worst = (layers.size() + 2) / 3;
    if (context_.settings.finetune_level == 3 &&
        (tune_first(layers.size(), "round_all_layers") || worst == layers.size()))
      return;
    const auto takes_bias = [&](size_t at) { return layout_.layers[at].linear->takes_bias(); };
    attempt({"correct_biases_in_sequence", "corrected",
             constant(static_cast<size_t>(std::ranges::count_if(layers, takes_bias)))},
            {{last_biases}});
    tune_first(worst, "round_worst_layers");
  }

  void report_float_nodes() const {
    std::vector<Layer> layers;
    for (size_t at = 0; at < layout_.layers.size(); ++at) {
      if (!plan_.has(to_float, at)) layers.push_back(layout_.layers[at]);
    }
    quantize::note_float_operators(models_.graph(), layers, context_.remarks);
  }

  void report_biases() const {
    if (plan_.has_any(biases)) {
      context_.remarks.notes.emplace_back(
          "Biases differ from the original's on purpose, so a low SQNR of theirs is no fault.");
    }
    std::vector<std::string>& warnings = context_.remarks.warnings;
    if (!draft_.widened_weights.empty()) {
      warnings.push_back(
          "A bias would overflow 32 bits, so some channels of these weights got a "
          "coarser scale: " +
          first_few(draft_.widened_weights) + ".");
    }
    if (!draft_.float_biases.empty()) {
      warnings.push_back("A bias that would overflow 32 bits stays in float: " +
                         first_few(draft_.float_biases) + ".");
    }
  }

  const quantize::QuantizeContext& context_;
  const Evaluator* evaluator_;
  StepLog& log_;
  const calibrate::Calibration& calibration_;
  quantize::QuantLayout layout_;
  quantize::EditablePair models_;
  quantize::PlanBuilder builder_;
  QuantPlan plan_ = quantize::plan_for(context_.settings.scheme);
  Draft draft_;  ///< of the plan
};

/// `copies` has each new tensor with the one whose values it has.
void copy_statistics(const ByName<std::string>& copies, calibrate::Calibration& calibration) {
  for (const auto& [copy, original] : copies) {
    for (calibrate::Statistics* part : {&calibration.fitted, &calibration.all}) {
      if (const calibrate::TensorStatistics* seen = part->find(original))
        part->tensors.emplace(copy, *seen);
    }
  }
}

/// The calibration with new statistics for some of a model's tensors.
calibrate::Calibration recalibrated(calibrate::Calibration calibration, const Model& model,
                                    const std::vector<std::string>& tensors,
                                    const quantize::QuantizeContext& context) {
  Remarks repeated;
  calibrate::Calibration fresh =
      calibrate::calibrate(model, tensors, *context.split, {}, context.host, repeated).finish();
  for (const auto part : {&calibrate::Calibration::fitted, &calibrate::Calibration::all}) {
    for (auto& [name, seen] : (fresh.*part).tensors)
      (calibration.*part).tensors[name] = std::move(seen);
  }
  return calibration;
}

}  // namespace

EncodedModel quantize_statically(Model model, calibrate::Calibration calibration,
                                 const quantize::QuantizeContext& context,
                                 const Evaluator* evaluator) {
  const quantize::QuantizeSettings& settings = context.settings;
  copy_statistics(
      quantize::give_products_own_operands(model.graph, chosen_layers(model.graph, settings)),
      calibration);
  Placed placed = place(std::move(model), calibration.all, settings, context.remarks);
  if (placed.layers.empty()) return {std::move(placed.model)};
  const Model source = placed.model;
  const std::vector<std::string> smoothable =
      quantize::smoothable_tensors(placed.model.graph, placed.layers);
  StepLog log(context.steps, evaluator);
  StaticQuantizer plain(std::move(placed), calibration, context, evaluator, log);
  plain.calibrate();
  if (!evaluator || !context.may_equalize || settings.finetune_level == 0)
    return std::move(plain).finish();
  Remarks repeated;
  // A chip's compiler fuses x · gate(x) into one table, which a factor between them would prevent.
  if (smoothable.empty() && settings.coverage == quantize::Coverage::automatic) {
    const std::vector<std::string> gates =
        quantize::gated_tensors_worth_factors(source.graph, plain.layout(), calibration.fitted);
    if (gates.empty()) return std::move(plain).finish();
    quantize::WithGateFactors gated = quantize::add_gate_factors(source, gates);
    copy_statistics(gated.copies, calibration);
    StaticQuantizer other(place(std::move(gated.model), calibration.all, settings, repeated),
                          calibration, context, evaluator, log);
    return std::move(other.calibrate_through_gates(gates.size()) ? other : plain).finish();
  }
  if (smoothable.empty()) return std::move(plain).finish();

  const GraphIndex index(source.graph);
  ByName<quantize::Divisors> divisors;
  for (const auto& [name, seen] :
       calibrate::observe_features(source, smoothable, context.split->fitting(), context.host))
    divisors[name] = quantize::smoothing_divisors(name, seen, index, settings.scheme);
  auto [smoothed, operands, norm_constants] = quantize::smooth(source, divisors);
  std::vector<std::string> tensors;
  for (const std::string& name : smoothable) {
    if (operands.contains(name)) tensors.push_back(operands.at(name));
  }
  if (tensors.empty()) return std::move(plain).finish();
  const calibrate::Calibration own = recalibrated(calibration, smoothed.model, tensors, context);
  StaticQuantizer other(place(std::move(smoothed.model), own.all, settings, repeated), own, context,
                        evaluator, log);
  if (!other.calibrate_smoothed(tensors.size())) return std::move(plain).finish();
  context.gains = std::move(smoothed.gains);
  return std::move(other).finish();
}

}  // namespace quantscope::search
