#include "core/diagnose/ladder.h"

#include "core/base/error.h"
#include "core/encodings/write.h"

namespace quantscope {
namespace {

Rung rung_of(std::string stage, const Score& score) {
  return {std::move(stage), score.sqnr_db, score.agreement};
}

Rung float_rung(const Score& any) {
  return {"float", kMaxSqnrDb, any.agreement ? std::optional(1.0) : std::nullopt};
}

/// With the constants as they are rounded, which in float16 they are already.
Model with_weights_only(const Specimen& specimen) {
  Model model = specimen.exact;
  model.graph.constants = specimen.given.model.graph.constants;
  return model;
}

Model with_activations_only(const Specimen& specimen) {
  EncodedModel model = specimen.given;
  Graph& graph = model.model.graph;
  graph.constants = specimen.graph().constants;
  Encodings& encodings = model.encodings;
  std::erase_if(encodings.tensors, [&](const auto& entry) { return graph.constant(entry.first); });
  return write_encodings(std::move(model.model), encodings);
}

}  // namespace

std::vector<Rung> climb_ladder(const Laboratory& laboratory, const Examiner& examiner,
                               bool has_provider) {
  const Specimen& specimen = laboratory.specimen();
  const Subject& subject = laboratory.subject();
  const Score prepared = examiner.score(specimen.exact);
  std::vector<Rung> rungs = {float_rung(prepared), rung_of("prepared", prepared)};
  const auto climb = [&](const char* stage, bool exists, const char* otherwise, auto measure) {
    try {
      rungs.push_back(exists ? rung_of(stage, measure())
                             : Rung{.stage = stage, .missing = otherwise});
    } catch (const InputError& error) {
      rungs.push_back({.stage = stage, .missing = error.cause()});
    }
  };
  climb("weights", true, "", [&] { return examiner.score(with_weights_only(specimen)); });
  climb("activations", specimen.given.encodings.dynamic.empty(),
        "dynamic products take no float weights",
        [&] { return examiner.score(with_activations_only(specimen)); });
  climb("both", true, "", [&] { return examiner.score(subject.quantized); });
  climb("target", subject.target != nullptr, "no --target was given",
        [&] { return laboratory.score_as_given(examiner); });
  climb("device", has_provider || subject.fusion, "no --provider or --fusion on was given", [&] {
    return examiner.score(subject.quantized,
                          {.fusion = subject.fusion, .on_provider = has_provider});
  });
  return rungs;
}

std::optional<double> sqnr_at(const std::vector<Rung>& ladder, std::string_view stage) {
  const auto found = std::ranges::find(ladder, stage, &Rung::stage);
  return found == ladder.end() ? std::nullopt : found->sqnr_db;
}

std::vector<Rung> ladder_of_dump(const Analysis& analysis) {
  if (analysis.outputs.empty()) return {};
  const Score device = score_of(analysis);
  std::vector<Rung> rungs = {float_rung(device)};
  for (const char* stage : {"prepared", "weights", "activations", "both", "target"}) {
    rungs.push_back({.stage = stage, .missing = "a dump holds no quantized model"});
  }
  rungs.push_back(rung_of("device", device));
  return rungs;
}

}  // namespace quantscope
