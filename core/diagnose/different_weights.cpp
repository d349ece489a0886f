// The candidate was made from another float model: it was fine-tuned, or comes from another
// checkpoint. Weights that differ do not show that by themselves, as a quantizer may rescale them
// or let them compensate other errors. So two measurements must agree. Against its own weights in
// float, the candidate must be much better than against the reference. And the difference between
// those two float models must be much more than rounding the weights could make.

#include "core/diagnose/different_weights.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "core/analysis/wording.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/ladder.h"

namespace quantscope::diagnose {
namespace {

constexpr double kMuchBetterDb = 6;
constexpr size_t kMostWeightsNamed = 10;

/// Moves each weight by up to half a step, as rounding does.
Model with_rounding_noise(const quantize::EditablePair& models) {
  Model model = models.exact;
  for (auto& [name, values] : model.graph.constants) {
    const Encoding* encoding = models.encoding(name);
    if (!encoding || encoding->type == ElementType::int32) continue;
    Tensor units = to_code_units(values, *encoding);
    double phase = 0;
    for (float& unit : units.writable<float>()) {
      phase = std::fmod(phase + std::numbers::phi, 1.0);
      unit += static_cast<float>(phase - 0.5);
    }
    values = dequantize(units, *encoding);
  }
  return model;
}

}  // namespace

std::optional<Finding> finding_of_different_weights(const search::SearchContext& search,
                                                    const search::Evaluator& evaluator,
                                                    const std::vector<LadderStage>& ladder,
                                                    const Invocation& invocation) {
  const quantize::EditablePair& models = search.models();
  const std::optional<double> between_floats = sqnr_at(ladder, "prepared");
  const std::optional<double> as_given = sqnr_at(ladder, "both");
  if (!between_floats || !as_given) return std::nullopt;
  const SampleSet samples = search.with_model_inputs(evaluator.samples());
  const search::Evaluator against_own(
      search::criterion_for(models.exact, samples.load(0), {}, nullptr, search.host()), samples,
      "Measuring against its own weights", search.host());
  const double own_db = against_own.score(models.given).sqnr_db;
  if (own_db < *as_given + kMuchBetterDb ||
      against_own.score(with_rounding_noise(models)).sqnr_db < *between_floats + kMuchBetterDb)
    return std::nullopt;

  std::vector<quantize::ForeignWeight> foreign = models.foreign_weights;
  std::ranges::stable_sort(foreign, {}, &quantize::ForeignWeight::sqnr_db);
  const quantize::ForeignWeight& worst = foreign.front();
  Finding finding{
      .cause = std::string(kDifferentWeights),
      .is_global = true,
      .summary = std::format(
          "In {} of {} layers, the weights are no rounding of the reference's: those of '{}' are "
          "at {}, "
          "where rounding gives {}. The candidate was fine-tuned, or is of another checkpoint. "
          "Against its own weights in float, its outputs are at {}.",
          foreign.size(), models.products, models.layers[worst.layer].name, decibels(worst.sqnr_db),
          decibels(worst.rounding_db), decibels(own_db)),
      .remedy = {"Compare it with the float model that it was made from. If you lack that, these "
                 "flags write its own "
                 "weights as a float model, to compare it with.",
                 {"--amend", invocation.quantized, "--remedy",
                  std::string(quantize::traits_of(quantize::EditKind::to_float).name)}},
      .proof_missing = "a remedy would have to replace the trained weights"};
  for (const quantize::ForeignWeight& each :
       std::span(foreign).first(std::min(foreign.size(), kMostWeightsNamed)))
    finding.tensors.push_back(models.layers[each.layer].name);
  return finding;
}

}  // namespace quantscope::diagnose
