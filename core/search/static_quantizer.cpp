// Steps are tried on ranges that have not seen the held-out samples. Once it is settled which to
// take, the ranges are chosen again from all samples, and the weights are tuned against those.

#include "core/search/static_quantizer.h"

#include <format>

#include "core/base/strings.h"
#include "core/encodings/write.h"
#include "core/quantize/algorithms/equalize.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/draft.h"
#include "core/quantize/float_nodes.h"
#include "core/quantize/hazards.h"
#include "core/search/precision_levels.h"
#include "core/targets/settle.h"

namespace quantscope::search {
namespace {

class StaticQuantizer {
 public:
  StaticQuantizer(Model model, quantize::QuantizedLayers layers,
                  const calibrate::Calibration& calibration,
                  const quantize::QuantizeContext& context, const Judge* judge)
      : context_(context),
        judge_(judge),
        calibration_(calibration),
        layout_(model.graph, std::move(layers), calibration.fitted, context.settings),
        recipe_{.source = {std::move(model)}} {}

  EncodedModel run() && {
    quantize::report_on_data(layout_, graph(), calibration_.all, context_.remarks);
    const size_t tensors = quantize::activations_of(layout_.layers, graph()).size();
    attempt("calibrate", tensors, "chose the ranges of " + counted(tensors, "tensor"), recipe_);
    const int level = context_.settings.finetune_level;
    if (level >= 1) {
      attempt("correct_biases", "corrected", &quantize::Recipe::corrects_biases,
              &quantize::Draft::corrected_layers);
      attempt("balance_kernels", "balanced", &quantize::Recipe::balances_kernels,
              &quantize::Draft::balanced_layers);
      // It can cost far more than it gains, which only a measurement tells.
      if (judge_ && context_.may_equalize) rescale();
    }
    if (judge_) raise_precision();

    draft_ = draft_of(recipe_, calibration_.all);
    quantize::report_unsettled_ranges(layout_, tried_, draft_.encoded.encodings, context_.remarks);
    quantize::report_harmless_clipping(layout_, calibration_.all, draft_.encoded.encodings,
                                       context_.remarks);
    report_biases();
    report_float_nodes();
    if (level >= 2 && judge_) tune(level);
    context_.gains = std::move(recipe_.source.gains);
    return std::move(draft_.encoded);
  }

 private:
  const Graph& graph() const { return recipe_.source.model.graph; }

  quantize::Draft draft_of(const quantize::Recipe& recipe,
                           const calibrate::Statistics& statistics) const {
    return quantize::make_draft(layout_, recipe, statistics, calibration_.fitted,
                                context_.host.workers);
  }

  double noise_of(const EncodedModel& draft) const {
    if (const targets::Target* target = context_.settings.scheme.target) {
      return noise_on(*target, targets::settle(draft, *target).model, *judge_, context_.host);
    }
    return judge_->noise_of(write_encodings(draft.model, draft.encodings), context_.host.workers);
  }

  /// Records a step, and returns whether it stays.
  bool holds_up(std::string name, size_t changed, std::string summary, const EncodedModel& draft) {
    PassResult& step = context_.steps.emplace_back(
        PassResult{.name = std::move(name), .changed = changed, .summary = std::move(summary)});
    if (!judge_) return true;
    context_.host.progress.report("Trying " + step.name, 0, 0);
    const double noise = noise_of(draft);
    step.sqnr_db = decibels_of(noise);
    step.kept = !least_noise_ || noise <= *least_noise_;
    if (step.kept) least_noise_ = noise;
    return step.kept;
  }

  void attempt(std::string name, size_t changed, std::string summary, quantize::Recipe recipe,
               quantize::Draft draft) {
    if (changed == 0 || !holds_up(std::move(name), changed, std::move(summary), draft.encoded))
      return;
    recipe_ = std::move(recipe);
    tried_ = std::move(draft.encoded.encodings);
  }

  void attempt(std::string name, size_t changed, std::string summary,
               const quantize::Recipe& recipe) {
    if (changed == 0) return;
    attempt(std::move(name), changed, std::move(summary), recipe,
            draft_of(recipe, calibration_.fitted));
  }

  /// For a step that counts its layers as the draft is made.
  void attempt(std::string name, const std::string& verb, bool quantize::Recipe::* step,
               size_t quantize::Draft::* layers) {
    quantize::Recipe recipe = recipe_;
    recipe.*step = true;
    quantize::Draft draft = draft_of(recipe, calibration_.fitted);
    const size_t count = draft.*layers;
    attempt(std::move(name), count, verb + " " + counted(count, "layer"), std::move(recipe),
            std::move(draft));
  }

  void rescale() {
    context_.host.progress.report("Equalizing", 0, 0);
    quantize::Recipe recipe = recipe_;
    recipe.source = quantize::equalize(recipe_.source.model, layout_, calibration_.fitted);
    const auto count =
        static_cast<size_t>(std::ranges::count_if(layout_.layers, [&](const auto& layer) {
          return layer.linear && recipe.source.gains.contains(layer.linear->output(graph()));
        }));
    attempt("equalize", count, "rescaled the channels of " + counted(count, "layer"), recipe);
  }

  void raise_precision() {
    quantize::Recipe recipe = recipe_;
    recipe.float_layers =
        sensitive_layers(layout_, recipe_, tried_, calibration_.fitted, *judge_, context_.host);
    std::vector<std::string> names;
    for (const size_t index : recipe.float_layers)
      names.push_back(layout_.layers[index].outputs[0]);
    if (names.empty()) return;
    attempt("keep_sensitive_in_float", names.size(),
            "kept " + counted(names.size(), "layer") + " in float", recipe);
    if (!context_.steps.back().kept) return;
    context_.remarks.notes.push_back("Kept in float, the most sensitive first: " + join(names) +
                                     ".");
  }

  void tune(int level) {
    const std::vector<const LinearLayer*> layers = quantize::tunable_layers(
        layout_, recipe_.source, draft_.encoded.encodings, calibration_.all);
    if (layers.empty()) return;
    const std::vector<TensorMap> samples =
        quantize::tuning_samples(*context_.samples, calibration_.all, context_.host.tensor_memory);
    least_noise_ = noise_of(draft_.encoded);

    const auto tune_first = [&](size_t count, const char* name) {
      EncodedModel tuned = draft_.encoded;
      quantize::tune_weights({layers.begin(), layers.begin() + static_cast<ptrdiff_t>(count)},
                             recipe_.source.model, samples, context_.settings.scheme, context_.host,
                             tuned);
      const std::string summary =
          std::format("rounded the weights of {} on {}", counted(count, "layer"),
                      counted(samples.size(), "sample"));
      if (!holds_up(name, count, summary, tuned)) return false;
      draft_.encoded = std::move(tuned);
      return true;
    };
    const size_t worst = (layers.size() + 2) / 3;
    if (level == 3 && (tune_first(layers.size(), "round_all_layers") || worst == layers.size()))
      return;
    tune_first(worst, "round_worst_layers");
  }

  void report_float_nodes() const {
    quantize::QuantizedLayers layers;
    for (size_t i = 0; i < layout_.layers.size(); ++i) {
      if (std::ranges::count(recipe_.float_layers, i) == 0) layers.push_back(layout_.layers[i]);
    }
    quantize::note_float_operators(graph(), layers, context_.remarks);
  }

  void report_biases() const {
    if (recipe_.corrects_biases) {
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
  const Judge* judge_;
  const calibrate::Calibration& calibration_;
  quantize::QuantLayout layout_;
  quantize::Recipe recipe_;
  Encodings tried_;        ///< of the recipe, from the fitted samples
  quantize::Draft draft_;  ///< the final one
  std::optional<double> least_noise_;
};

}  // namespace

EncodedModel quantize_statically(Model model, const calibrate::Calibration& calibration,
                                 const quantize::QuantizeContext& context, const Judge* judge) {
  Graph& graph = model.graph;
  quantize::QuantizedLayers layers = quantize::without(
      quantize::place_quantizers(graph), graph,
      [&](const Node& node) { return context.settings.float_nodes.contains(node.outputs[0]); });
  layers = quantize::without_hazards(std::move(layers), graph, calibration.all, context.remarks);
  if (layers.empty()) return {std::move(model)};
  quantize::separate_constants(graph, layers);
  quantize::warn_of_enclosed_nodes(graph, layers, context.settings.float_nodes, context.remarks);
  return StaticQuantizer(std::move(model), std::move(layers), calibration, context, judge).run();
}

}  // namespace quantscope::search
