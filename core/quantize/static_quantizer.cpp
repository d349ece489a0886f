// Steps are tried on ranges that have not seen the held-out samples. Once it is settled which to
// take, the ranges are chosen again from all samples, and the weights are tuned against those.

#include <format>

#include "core/base/strings.h"
#include "core/encodings/write.h"
#include "core/quantize/draft.h"
#include "core/quantize/equalize.h"
#include "core/quantize/float_nodes.h"
#include "core/quantize/hazards.h"
#include "core/quantize/quantizer.h"
#include "core/quantize/sensitivity.h"
#include "core/quantize/tune_weights.h"
#include "core/targets/settle.h"

namespace quantscope {
namespace {

class StaticQuantizer {
 public:
  StaticQuantizer(Model model, QuantizedLayers layers, const Calibration& calibration,
                  const Workshop& workshop)
      : workshop_(workshop),
        calibration_(calibration),
        blueprint_(model.graph, std::move(layers), calibration.fitted, workshop.settings),
        recipe_{.source = {std::move(model)}} {}

  EncodedModel run() && {
    report_on_data(blueprint_, graph(), calibration_.all, workshop_.remarks);
    const size_t tensors = activations_of(blueprint_.layers, graph()).size();
    attempt("calibrate", tensors, "chose the ranges of " + counted(tensors, "tensor"), recipe_);
    const int level = workshop_.settings.finetune_level;
    if (level >= 1) {
      attempt("correct_biases", "corrected", &Recipe::corrects_biases, &Draft::corrected_layers);
      attempt("balance_kernels", "balanced", &Recipe::balances_kernels, &Draft::balanced_layers);
      // It can cost far more than it gains, which only a measurement tells.
      if (workshop_.judge && workshop_.may_equalize) rescale();
    }
    if (workshop_.judge) raise_precision();

    draft_ = draft_of(recipe_, calibration_.all);
    report_unsettled_ranges(blueprint_, tried_, draft_.encoded.encodings, workshop_.remarks);
    report_harmless_clipping(blueprint_, calibration_.all, draft_.encoded.encodings,
                             workshop_.remarks);
    report_biases();
    report_float_nodes();
    if (level >= 2 && workshop_.judge) tune(level);
    workshop_.gains = std::move(recipe_.source.gains);
    return std::move(draft_.encoded);
  }

 private:
  const Graph& graph() const { return recipe_.source.model.graph; }

  Draft draft_of(const Recipe& recipe, const Statistics& statistics) const {
    return make_draft(blueprint_, recipe, statistics, calibration_.fitted, workshop_.host.workers);
  }

  double noise_of(const EncodedModel& draft) const {
    if (const Target* target = workshop_.settings.scheme.target) {
      return noise_on(*target, settle(draft, *target).model, *workshop_.judge, workshop_.host);
    }
    return workshop_.judge->noise_of(write_encodings(draft.model, draft.encodings),
                                     workshop_.host.workers);
  }

  /// Records a step, and returns whether it stays.
  bool holds_up(std::string name, size_t changed, std::string summary, const EncodedModel& draft) {
    PassResult& step = workshop_.steps.emplace_back(
        PassResult{.name = std::move(name), .changed = changed, .summary = std::move(summary)});
    if (!workshop_.judge) return true;
    workshop_.host.progress.report("Trying " + step.name, 0, 0);
    const double noise = noise_of(draft);
    step.sqnr_db = decibels_of(noise);
    step.kept = !least_noise_ || noise <= *least_noise_;
    if (step.kept) least_noise_ = noise;
    return step.kept;
  }

  void attempt(std::string name, size_t changed, std::string summary, Recipe recipe, Draft draft) {
    if (changed == 0 || !holds_up(std::move(name), changed, std::move(summary), draft.encoded))
      return;
    recipe_ = std::move(recipe);
    tried_ = std::move(draft.encoded.encodings);
  }

  void attempt(std::string name, size_t changed, std::string summary, const Recipe& recipe) {
    if (changed == 0) return;
    attempt(std::move(name), changed, std::move(summary), recipe,
            draft_of(recipe, calibration_.fitted));
  }

  /// For a step that counts its layers as the draft is made.
  void attempt(std::string name, const std::string& verb, bool Recipe::* step,
               size_t Draft::* layers) {
    Recipe recipe = recipe_;
    recipe.*step = true;
    Draft draft = draft_of(recipe, calibration_.fitted);
    const size_t count = draft.*layers;
    attempt(std::move(name), count, verb + " " + counted(count, "layer"), std::move(recipe),
            std::move(draft));
  }

  void rescale() {
    workshop_.host.progress.report("Equalizing", 0, 0);
    Recipe recipe = recipe_;
    recipe.source = equalize(recipe_.source.model, blueprint_, calibration_.fitted);
    const auto count =
        static_cast<size_t>(std::ranges::count_if(blueprint_.layers, [&](const auto& layer) {
          return layer.linear && recipe.source.gains.contains(layer.linear->output(graph()));
        }));
    attempt("equalize", count, "rescaled the channels of " + counted(count, "layer"), recipe);
  }

  void raise_precision() {
    Recipe recipe = recipe_;
    recipe.float_layers = sensitive_layers(blueprint_, recipe_, tried_, calibration_.fitted,
                                           *workshop_.judge, workshop_.host);
    std::vector<std::string> names;
    for (const size_t index : recipe.float_layers)
      names.push_back(blueprint_.layers[index].outputs[0]);
    if (names.empty()) return;
    attempt("keep_sensitive_in_float", names.size(),
            "kept " + counted(names.size(), "layer") + " in float", recipe);
    if (!workshop_.steps.back().kept) return;
    workshop_.remarks.notes.push_back("Kept in float, the most sensitive first: " + join(names) +
                                      ".");
  }

  void tune(int level) {
    const std::vector<const LinearLayer*> layers =
        tunable_layers(blueprint_, recipe_.source, draft_.encoded.encodings, calibration_.all);
    if (layers.empty()) return;
    const std::vector<TensorMap> samples =
        tuning_samples(*workshop_.samples, calibration_.all, workshop_.host.tensor_memory);
    least_noise_ = noise_of(draft_.encoded);

    const auto tune_first = [&](size_t count, const char* name) {
      EncodedModel tuned = draft_.encoded;
      tune_weights({layers.begin(), layers.begin() + static_cast<ptrdiff_t>(count)},
                   recipe_.source.model, samples, workshop_.settings.scheme, workshop_.host, tuned);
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
    QuantizedLayers layers;
    for (size_t i = 0; i < blueprint_.layers.size(); ++i) {
      if (std::ranges::count(recipe_.float_layers, i) == 0) layers.push_back(blueprint_.layers[i]);
    }
    note_float_operators(graph(), layers, workshop_.remarks);
  }

  void report_biases() const {
    if (recipe_.corrects_biases) {
      workshop_.remarks.notes.emplace_back(
          "Biases differ from the original's on purpose, so a low SQNR of theirs is no fault.");
    }
    std::vector<std::string>& warnings = workshop_.remarks.warnings;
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

  const Workshop& workshop_;
  const Calibration& calibration_;
  Blueprint blueprint_;
  Recipe recipe_;
  Encodings tried_;  ///< of the recipe, from the fitted samples
  Draft draft_;      ///< the final one
  std::optional<double> least_noise_;
};

}  // namespace

std::vector<std::string> tensors_to_calibrate(const Graph& graph) {
  return activations_of(place_quantizers(graph), graph);
}

EncodedModel quantize_statically(Model model, const Calibration& calibration,
                                 const Workshop& workshop) {
  Graph& graph = model.graph;
  QuantizedLayers layers = without(place_quantizers(graph), graph, [&](const Node& node) {
    return workshop.settings.float_nodes.contains(node.outputs[0]);
  });
  layers = without_hazards(std::move(layers), graph, calibration.all, workshop.remarks);
  if (layers.empty()) return {std::move(model)};
  separate_constants(graph, layers);
  warn_of_enclosed_nodes(graph, layers, workshop.settings.float_nodes, workshop.remarks);
  return StaticQuantizer(std::move(model), std::move(layers), calibration, workshop).run();
}

}  // namespace quantscope
