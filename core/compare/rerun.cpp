#include "core/compare/rerun.h"

#include "core/align/rows.h"

namespace quantscope::compare {

Model model_of_case(Model model, const std::string& output, TensorMap& known) {
  const Graph whole = std::move(model.graph);
  model.graph = GraphIndex(whole).extract(
      std::span(&output, 1), [&](const std::string& name) { return known.contains(name); });
  std::erase_if(known, [&](const auto& entry) {
    return std::ranges::count(model.graph.inputs, entry.first) == 0;
  });
  return model;
}

std::optional<metrics::RecomputedLayer> ModelRerun::rerun(const std::string& tensor, size_t index) {
  if (index >= setup_.samples.size()) return std::nullopt;
  const SampleInputs inputs = planner_.inputs_of(index, setup_.samples.load(index), {});
  const Route route = planner_.route_of(inputs).first;
  std::unique_ptr<Plan>& plan = plans_[route];
  const auto is_wanted = [&](const Plan::Row& row) {
    return align::row_name(plan->reference(), plan->models()->alignment.pairs[row.pair]) == tensor;
  };
  if (!plan || plan->joins_steps() != setup_.joins_steps)
    plan = planner_.plan(route, inputs, setup_.joins_steps);
  // It may be one of a layer's inner tensors.
  if (setup_.joins_steps && std::ranges::none_of(plan->rows(), is_wanted))
    plan = planner_.plan(route, inputs, false);

  std::optional<metrics::RecomputedLayer> found;
  plan->run(inputs, [&](size_t row, const metrics::LayerTensors& tensors) {
    const align::LayerPair& layers = plan->models()->alignment.pairs[plan->rows()[row].pair];
    if (!is_wanted(plan->rows()[row])) return;
    found = {inputs.name, plan->reference().probe_of(layers.reference.back()).channel_axis,
             tensors};
  });
  return found;
}

std::optional<LayerCase> ModelRerun::cut_out(const std::string& tensor, size_t index) {
  const std::optional<metrics::RecomputedLayer> whole = rerun(tensor, index);
  if (!whole) return std::nullopt;
  const SampleInputs inputs = planner_.inputs_of(index, setup_.samples.load(index), {});
  const Plan& plan = *plans_.at(planner_.route_of(inputs).first);
  const align::ProbedModel& candidate = plan.candidate();
  const align::LayerPair& pair = *std::ranges::find(
      plan.models()->alignment.pairs, tensor,
      [&](const align::LayerPair& each) { return align::row_name(plan.reference(), each); });

  TensorMap known = inputs.candidate;
  Runner::Pass pass(candidate.runner(), inputs.candidate);
  for (size_t layer = 0; layer < pair.candidate.back(); ++layer) {
    const std::string& tap = candidate.stored(layer).tap;
    const std::optional<size_t> own = plan.models()->alignment.of_candidate[layer];
    const bool is_a_step = own && plan.joins_steps() &&
                           &plan.models()->alignment.pairs[align::pair_of_row(
                               plan.reference(), plan.models()->alignment, *own)] == &pair;
    if (std::ranges::count(pair.candidate, layer) == 0 && !is_a_step) known[tap] = pass.get(tap);
  }
  const Stored& stored = candidate.stored(pair.candidate.back());
  return LayerCase{model_of_case(candidate.model(), stored.name, known), inputs.name, known,
                   whole->tensors.rescaled, candidate.decode(stored.tap, pass.get(stored.tap))};
}

}  // namespace quantscope::compare
