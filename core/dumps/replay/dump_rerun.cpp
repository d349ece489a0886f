#include "core/dumps/replay/dump_rerun.h"

#include "core/base/error.h"
#include "core/dumps/replay/dump_pair_tally.h"
#include "core/dumps/replay/dump_rows.h"
#include "core/dumps/replay/dumped_sample.h"
#include "core/run/failures.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

std::optional<size_t> step_of_row(const DumpComparison& setup, const std::string& tensor) {
  const DumpRows rows(setup.model, paired_steps(setup.alignment));
  for (size_t step = 0; step < setup.model.size(); ++step) {
    if (rows.is_row(step) && rows.describe(step, setup.alignment).tensor == tensor) return step;
  }
  return std::nullopt;
}

/// `read` gets the device's values of the steps that the layer starts from.
metrics::LayerTensors tensors_at(const DumpComparison& setup, size_t step, size_t index,
                                 const Sample& sample, std::map<size_t, Tensor>& read) {
  const SteppedModel& model = setup.model;
  const size_t head = model[step].head;
  const auto has_file = [&](size_t each) {
    return each < head && setup.alignment.files[each].has_value();
  };
  const std::vector<size_t> operands =
      Walk(model, sample.inputs, {step}, {has_file, nullptr}).sources();

  DumpedSample device(model, setup.alignment, setup.dump.samples[index]);
  metrics::LayerTensors tensors;
  for (Walk walk(model, sample.inputs, {step}, {[](size_t) { return false; }, nullptr});
       !walk.done(); walk.advance(tensors.reference)) {
    tensors.reference = walk.compute();
    if (std::ranges::count(operands, walk.step()) > 0) {
      read[walk.step()] = device.read(walk.step(), tensors.reference).tensor.values;
    }
  }
  const TensorMap inputs =
      setup.data.load_for_device ? setup.data.load_for_device(index) : sample.inputs;
  const Tensor replayed = Walk(model, inputs, {step}, device.context(inputs, head).known).finish();
  if (!setup.alignment.files[step]) {
    tensors.isolated = tensors.candidate = replayed;
    return tensors;
  }
  tensors.isolated = tensors.candidate = device.read(step, tensors.reference).tensor.values;
  if (!model[step].is_input()) tensors.replayed = replayed;
  return tensors;
}

}  // namespace

std::optional<metrics::RecomputedLayer> rerun(const DumpComparison& comparison,
                                              const std::string& tensor, size_t index) {
  const SteppedModel& model = comparison.model;
  std::optional<size_t> step = step_of_row(comparison, tensor);
  // An input that is prepared for the device has a row, even without a file.
  for (size_t input = 0; !step && input < model.size() && model[input].is_input(); ++input) {
    if (model[input].tensor == tensor) step = input;
  }
  if (!step || index >= comparison.data.samples) return std::nullopt;
  const Sample sample = comparison.data.load(index);
  std::map<size_t, Tensor> operands;
  return metrics::RecomputedLayer{sample.name, comparison.alignment.channel_axes[*step],
                                  blaming(model.model(), sample.name, [&] {
                                    return tensors_at(comparison, *step, index, sample, operands);
                                  })};
}

std::optional<compare::LayerCase> cut_out(const DumpComparison& comparison,
                                          const std::string& tensor, size_t index) {
  const SteppedModel& model = comparison.model;
  const std::optional<size_t> step = step_of_row(comparison, tensor);
  if (!step || index >= comparison.data.samples) return std::nullopt;
  const Sample sample = comparison.data.load(index);
  std::map<size_t, Tensor> operands;
  const metrics::LayerTensors tensors = blaming(model.model(), sample.name, [&] {
    return tensors_at(comparison, *step, index, sample, operands);
  });

  TensorMap known =
      comparison.data.load_for_device ? comparison.data.load_for_device(index) : sample.inputs;
  const Graph& graph = model.model().graph;
  for (const auto& [source, values] : operands) {
    for (const std::string& name : model[source].aliases) {
      const auto coded = model.lifted().encodings.find(name);
      const ElementType type = graph.element_type(name);
      known[name] = coded != model.lifted().encodings.end()
                        ? nearest_codes(values, coded->second)
                        : convert(values, type == ElementType::undefined ? values.type() : type);
    }
  }
  return compare::LayerCase{compare::model_of_case(model.model(), tensor, known), sample.name,
                            known, tensors.reference, tensors.candidate};
}

std::optional<metrics::RecomputedLayer> rerun(const Dump& reference, const Dump& candidate,
                                              const DumpPairs& pairs, const std::string& tensor,
                                              size_t index) {
  const std::vector<SharedSample> samples = shared_samples(reference, candidate);
  const auto pair = std::ranges::find_if(
      pairs.pairs, [&](const DumpPair& each) { return each.row.tensor == tensor; });
  if (pair == pairs.pairs.end() || index >= samples.size()) return std::nullopt;

  DumpPairTally tally(*pair, pairs.pairs.size());
  std::vector<Unmatched> lost;
  // The first sample that has both files settles the scales.
  size_t first = 0;
  while (first <= index && !tally.add(first, samples[first], lost)) ++first;
  const std::optional<StoredPair> stored = tally.read(samples[index], lost);
  if (!stored) throw InputError(lost.back().name, lost.back().reason, "Choose another sample");
  const StoredPair values = tally.decoded(*stored);
  return metrics::RecomputedLayer{samples[index].name,
                                  pair->channel_axis,
                                  {.reference = values.reference, .candidate = values.candidate}};
}

}  // namespace quantscope::dumps
