#include "core/diagnose/ladder.h"

#include <ranges>

#include "core/base/error.h"
#include "core/encodings/writing/write.h"

namespace quantscope::diagnose {
namespace {

LadderStage stage_of(std::string stage, const search::Score& score) {
  return {std::move(stage), score.sqnr_db, score.agreement};
}

LadderStage float_stage(const search::Score& any) {
  return {"float", kMaxSqnrDb, any.agreement ? std::optional(1.0) : std::nullopt};
}

/// With the constants as they are rounded, which in float16 they are already.
Model with_weights_only(const quantize::EditablePair& models) {
  Model model = models.exact;
  model.graph.constants = models.given.model.graph.constants;
  return model;
}

Model with_activations_only(const quantize::EditablePair& models) {
  EncodedModel model = models.given;
  Graph& graph = model.model.graph;
  graph.constants = models.graph().constants;
  Encodings& encodings = model.encodings;
  std::erase_if(encodings.tensors, [&](const auto& entry) { return graph.constant(entry.first); });
  return write_encodings(std::move(model.model), encodings);
}

}  // namespace

std::vector<LadderStage> measure_ladder(const search::SearchContext& search,
                                        const search::Evaluator& evaluator, bool has_provider,
                                        bool is_only_part) {
  const quantize::EditablePair& models = search.models();
  const search::Deployment& deployment = search.deployment();
  const search::Score both = evaluator.score(deployment.quantized);
  std::vector<LadderStage> stages = {float_stage(both)};
  const auto climb = [&](const char* stage, bool exists, const char* otherwise, auto measure) {
    try {
      stages.push_back(exists ? stage_of(stage, measure())
                              : LadderStage{.stage = stage, .missing = otherwise});
    } catch (const InputError& error) {
      stages.push_back({.stage = stage, .missing = error.cause()});
    }
  };
  // With other parts still quantized, these stages of one would say nothing.
  constexpr const char* kSeveralParts = "the model has several quantized graphs";
  climb("prepared", is_only_part, kSeveralParts, [&] { return evaluator.score(models.exact); });
  climb("weights", is_only_part, kSeveralParts,
        [&] { return evaluator.score(with_weights_only(models)); });
  const Encodings& encodings = models.given.encodings;
  const bool is_static =
      std::ranges::none_of(encodings.nodes | std::views::values, &Encoding::is_dynamic) &&
      std::ranges::none_of(encodings.tensors | std::views::values, &Encoding::rounds_input_to_int8);
  climb("activations", is_only_part && is_static,
        is_only_part ? "dynamic products take no float weights" : kSeveralParts,
        [&] { return evaluator.score(with_activations_only(models)); });
  stages.push_back(stage_of("both", both));
  climb("target", deployment.target != nullptr, "no --target was given",
        [&] { return search.score_as_given(evaluator); });
  climb("device", has_provider || deployment.fusion, "no --provider or --fusion on was given", [&] {
    return evaluator.score(deployment.quantized,
                           {.fusion = deployment.fusion, .on_provider = has_provider});
  });
  return stages;
}

std::optional<double> sqnr_at(const std::vector<LadderStage>& ladder, std::string_view stage) {
  const auto found = std::ranges::find(ladder, stage, &LadderStage::stage);
  return found == ladder.end() ? std::nullopt : found->sqnr_db;
}

std::vector<LadderStage> ladder_of_dump(const Analysis& analysis) {
  if (analysis.outputs.empty()) return {};
  const search::Score device = search::score_of(analysis);
  std::vector<LadderStage> stages = {float_stage(device)};
  for (const char* stage : {"prepared", "weights", "activations", "both", "target"}) {
    stages.push_back({.stage = stage, .missing = "a dump holds no quantized model"});
  }
  stages.push_back(stage_of("device", device));
  return stages;
}

}  // namespace quantscope::diagnose
