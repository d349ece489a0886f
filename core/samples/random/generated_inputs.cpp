#include "core/samples/random/generated_inputs.h"

#include <algorithm>
#include <format>
#include <string>

#include "core/samples/arrays/literal.h"
#include "core/samples/text/token_inputs.h"

namespace quantscope::inline samples {

GeneratedInputs::GeneratedInputs(Inputs inputs, const GivenByInput& given,
                                 const TensorMap& first_sample, uint64_t seed,
                                 bool leaves_token_inputs, Remarks& remarks)
    : inputs_(inputs), seed_(seed) {
  TensorMap fillers;
  for (const auto& [input, data] : given) {
    if (data.numbers.empty()) continue;
    const Tensor values = parse_literal(data.numbers, *input);
    (values.rank() == 0 && input->shape ? fillers : lists_)[input->name] = values;
    remarks.notes.push_back("Input '" + input->name + "': " + data.numbers + " in every sample.");
  }

  std::vector<const InputSpec*> left;
  for (const InputSpec& input : inputs) {
    const bool is_fed = first_sample.contains(input.name) || lists_.contains(input.name) ||
                        (leaves_token_inputs && follows_tokens(input));
    if (!is_fed || fillers.contains(input.name)) left.push_back(&input);
  }
  // A state's sizes follow those of the inputs that it accompanies.
  std::ranges::stable_partition(left, [](const InputSpec* input) { return !input->is_state; });

  OpenSizes sizes = sizes_in(first_sample);
  for (const InputSpec* input : left) {
    const Shape shape = sizes.settle(*input);
    const auto filler = fillers.find(input->name);
    if (filler != fillers.end()) {
      entries_.push_back({input, Generator::constant(filler->second, "that value throughout")});
      if (shape == input->shape) continue;
    } else {
      entries_.push_back({input, Generator::guess(*input, shape)});
    }
    std::string note = "Input '" + input->name + "': " + entries_.back().generator.description();
    if (shape != input->shape) {
      note += ", with the sizes " + tensor::describe(shape) +
              (first_sample.empty() ? " (--input-shape sets others)" : " in the first sample");
    }
    remarks.notes.push_back(note + ".");
  }
  warn_if_random(remarks);
}

bool GeneratedInputs::any_random() const {
  return std::ranges::any_of(entries_, &Generator::is_random, &Entry::generator);
}

std::vector<std::string> GeneratedInputs::random_inputs() const {
  std::vector<std::string> names;
  for (const auto& [input, generator] : entries_) {
    if (generator.is_random()) names.push_back(input->name);
  }
  return names;
}

void GeneratedInputs::complete(size_t index, TensorMap& sample) const {
  OpenSizes sizes = sizes_in(sample);
  sample.insert(lists_.begin(), lists_.end());
  for (const auto& [input, generator] : entries_) {
    const auto position = static_cast<size_t>(input - inputs_.data());
    sample[input->name] = generator.make(sizes.settle(*input), {seed_, index, position});
  }
}

OpenSizes GeneratedInputs::sizes_in(const TensorMap& sample) const {
  OpenSizes sizes;
  for (const TensorMap* tensors : {&sample, &lists_}) {
    for (const auto& [name, tensor] : *tensors) {
      sizes.observe(*find_input(inputs_, name), tensor.shape());
    }
  }
  return sizes;
}

void GeneratedInputs::warn_if_random(Remarks& remarks) const {
  std::vector<std::string> names = random_inputs();
  if (names.empty()) return;
  for (std::string& name : names) name = std::format("'{}'", name);
  remarks.warnings.push_back("No data was given for " + first_few(names) +
                             ", so the values are random (seed " + std::to_string(seed_) +
                             "). Random inputs say little about quantization, whose ranges were "
                             "chosen for real data: give some with --data.");
}

}  // namespace quantscope::inline samples
