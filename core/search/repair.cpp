// The policy of `audit --fix`. Each step costs more than the one before, and is taken only while
// there is something left to win.

#include "core/search/repair.h"

#include <algorithm>
#include <set>

#include "core/base/strings.h"
#include "core/calibrate/calibrate.h"
#include "core/graph/operators.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/plan_builder.h"
#include "core/search/static_quantizer.h"
#include "core/targets/chip_layers.h"
#include "core/targets/settle.h"

namespace quantscope::search {
namespace {

/// Within this of the model as ONNX defines it, chance decides which is ahead.
constexpr double kAsGoodDb = 0.5;

class Repairer {
 public:
  Repairer(const EncodedModel& model, Criterion criterion, const DataSplit& split, const Host& host,
           std::vector<PassResult>& steps, bool may_equalize)
      : model_(model),
        target_(*criterion.target),
        split_(split),
        evaluator_(std::move(criterion), split.selection(), "Repairing", host),
        host_(host),
        steps_(steps),
        may_equalize_(may_equalize),
        goal_db_(evaluator_.on_target(nullptr).score(model).sqnr_db - kAsGoodDb) {}

  targets::Imported run() && {
    EncodedModel chosen = model_;
    targets::choose_for(chosen, target_);
    const size_t tensors = chosen.encodings.tensors.size();
    attempt("settle", tensors, "took the target's encodings", std::move(chosen));
    // The other steps feed a float model.
    if (best_db_ >= goal_db_ || !model_.encodings.coded_ends.empty()) return std::move(best_);

    const quantize::EditablePair models = quantize::pair_with_itself(model_);
    Remarks ignored;
    const calibrate::Calibration calibration =
        calibrate::calibrate(models.exact, quantize::tensors_to_calibrate(models.graph()), split_,
                             {}, host_, ignored)
            .finish();
    tune_rounding(models, calibration.all);
    // These statistics lack the tensors that only such a target quantizes.
    if (best_db_ < goal_db_ && !target_.needs_codes_everywhere)
      quantize_again(models.exact, calibration);
    return std::move(best_);
  }

 private:
  void attempt(std::string name, size_t changed, std::string summary, EncodedModel draft) {
    host_.progress.report("Trying " + name, 0, 0);
    targets::Imported settled = targets::settle(std::move(draft), target_);
    const double sqnr_db = evaluator_.score(settled.model).sqnr_db;
    const bool is_kept = sqnr_db > best_db_;
    steps_.push_back({std::move(name), changed, sqnr_db, is_kept, std::move(summary)});
    if (!is_kept) return;
    best_ = std::move(settled);
    best_db_ = sqnr_db;
  }

  void tune_rounding(const quantize::EditablePair& models,
                     const calibrate::Statistics& statistics) {
    using enum quantize::EditKind;
    const GraphIndex index(models.graph());
    const auto count =
        static_cast<size_t>(std::ranges::count_if(models.layers, [&](const auto& layer) {
          return layer.linear && quantize::is_tunable(*layer.linear, index, models.given.encodings);
        }));
    if (count == 0) return;
    quantize::PlanBuilder builder(models, split_.fitting(), &target_, host_);
    builder.set_statistics(statistics, statistics);
    attempt("round_all_layers", count,
            "rounded the weights of " + counted(count, "layer") + " for them",
            builder.draft({{last_rounding}, {settling}}).encoded);
  }

  /// With the model's own widths, and with the products that it has in float left so.
  void quantize_again(Model source, const calibrate::Calibration& calibration) {
    std::set<std::pair<int, int>> widths;
    quantize::QuantizeSettings settings{.finetune_level = 3};
    for (const Layer& layer : targets::find_chip_layers(model_)) {
      if (!multiplies_matrices(layer.head().op_type)) continue;
      const auto bits = [&](const std::string& name) {
        return bits_of(model_.encodings.tensors.at(name).type);
      };
      if (!layer.is_quantized) settings.float_nodes.insert(layer.head().outputs[0]);
      if (layer.is_quantized && layer.linear)
        widths.emplace(bits(layer.tensor), bits(layer.operands()[1]));
    }
    if (widths.size() != 1) return;
    const auto [activations, weights] = *widths.begin();
    settings.scheme =
        quantize::scheme_for(target_, integer_type(true, activations),
                             weights == 4 ? ElementType::int4 : integer_type(true, weights));
    std::vector<PassResult> own_steps;
    Remarks ignored;
    align::Gains gains;
    EncodedModel draft = quantize_statically(
        std::move(source), calibration,
        {settings, host_, &split_, own_steps, ignored, gains, may_equalize_}, &evaluator_);
    std::vector<std::string> taken;
    for (const PassResult& step : own_steps) {
      if (step.kept) taken.push_back(step.name);
    }
    const size_t tensors = draft.encodings.tensors.size();
    attempt("quantize_again", tensors, "chose all encodings anew: " + join(taken),
            std::move(draft));
  }

  const EncodedModel& model_;
  const targets::Target& target_;
  const DataSplit& split_;
  Evaluator evaluator_;
  const Host& host_;
  std::vector<PassResult>& steps_;
  bool may_equalize_;
  double goal_db_;
  targets::Imported best_;
  double best_db_ = -INFINITY;
};

}  // namespace

targets::Imported repair(const EncodedModel& model, Criterion criterion, const DataSplit& split,
                         const Host& host, std::vector<PassResult>& steps, bool may_equalize) {
  return Repairer(model, std::move(criterion), split, host, steps, may_equalize).run();
}

}  // namespace quantscope::search
