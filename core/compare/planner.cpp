#include "core/compare/planner.h"

#include "core/run/failures.h"

namespace quantscope::compare {

Planner::Planner(const Comparison& comparison, const Host& host)
    : setup_(comparison),
      host_(host),
      reference_branches_(host.runtime, comparison.reference, {.fusion = comparison.fusion}),
      candidate_branches_(host.runtime, comparison.candidate, {.fusion = comparison.fusion}) {}

SampleInputs Planner::inputs_of(size_t index, const Sample& sample,
                                const SampleOutputs& state) const {
  SampleInputs inputs{{sample.name, sample.inputs}};
  for (const auto& [name, tensor] : state.reference) inputs.reference[name] = tensor;
  inputs.isolated = setup_.inputs.for_candidate(inputs.reference);
  if (setup_.candidate_samples) {
    for (auto& [name, tensor] : setup_.candidate_samples->load(index).inputs) {
      if (!state.candidate.contains(name)) inputs.isolated[name] = std::move(tensor);
    }
  }
  inputs.candidate = inputs.isolated;
  for (const auto& [name, tensor] : state.candidate) inputs.candidate[name] = tensor;
  return inputs;
}

std::pair<Route, bool> Planner::route_of(const SampleInputs& inputs) const {
  Branches reference = blaming(setup_.reference, inputs.name,
                               [&] { return reference_branches_.taken_by(inputs.reference); });
  Branches candidate = blaming(setup_.candidate, inputs.name,
                               [&] { return candidate_branches_.taken_by(inputs.candidate); });
  const size_t disagreements = std::erase_if(reference, [&](const auto& decision) {
    const auto other = candidate.find(decision.first);
    if (other == candidate.end() || other->second == decision.second) return false;
    candidate.erase(other);
    return true;
  });
  return {{std::move(reference), std::move(candidate)}, disagreements > 0};
}

std::unique_ptr<Plan> Planner::plan(const Route& route, const SampleInputs& inputs,
                                    bool joins_steps) const {
  const auto along = [](Model model, const Branches& branches) {
    model.graph = inline_branches(std::move(model.graph), branches);
    return model;
  };
  const RunOptions options{.fusion = setup_.fusion,
                           .on_provider = host_.runtime.provider().has_value(),
                           .simulator = setup_.simulator};
  auto models = std::make_shared<align::ModelPair>(
      along(setup_.reference, route.first), along(setup_.candidate, route.second),
      setup_.inputs.pairs(), inputs, options, setup_.known_gains, host_);
  return std::make_unique<Plan>(std::move(models), inputs, joins_steps, host_.runtime);
}

}  // namespace quantscope::compare
