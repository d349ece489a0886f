#include "core/dumps/match/pairing.h"

#include <format>

#include "core/base/error.h"
#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {

Pairing::Pairing(const SteppedModel& stepped, const Dump& dump, const DumpMap& user_map)
    : model(stepped),
      sample(dump.samples.front()),
      map(user_map),
      given(map.lines_for(dump, sample)),
      step_of(sample.tensors.size()),
      search(dump, sample, given),
      pairs(model.size()) {
  const DumpNames names(model);
  std::map<size_t, const MapEntry*> line_of_step;
  for (size_t file = 0; file < sample.tensors.size(); ++file) {
    const MapEntry* line = given[file];
    claims.push_back(line ? NameClaim{} : names.claim_of(dumped(file)));
    if (!line || line->tensor.empty()) continue;
    const std::optional<size_t> step = names.step_named(line->tensor);
    if (!step) {
      throw InputError(
          map.path,
          std::format("no layer of {} computes '{}'", file_name(model.model().path), line->tensor),
          "Name a node's output or an input of the model, or leave the tensor empty");
    }
    if (const auto [earlier, is_new] = line_of_step.emplace(*step, line); !is_new) {
      throw InputError(map.path,
                       std::format("it gives both '{}' and '{}' for '{}'", earlier->second->file,
                                   line->file, line->tensor),
                       "Leave the tensor of one of them empty");
    }
    claims.back() = {NameClaim::Kind::tensor, step};
  }
}

void Pairing::pair(size_t step, StepPair made) {
  step_of[made.match.file] = step;
  if (made.match.is_convincing()) search.learn(made.match);
  pairs[step] = std::move(made);
}

void Pairing::unpair(size_t step) {
  if (const std::optional<StepPair>& made = pairs[step]) step_of[made->match.file].reset();
  pairs[step].reset();
}

std::vector<size_t> Pairing::free_files() const {
  std::vector<size_t> files;
  for (size_t file = 0; file < step_of.size(); ++file) {
    if (step_of[file] || given[file] || claims[file].kind == NameClaim::Kind::constant) continue;
    files.push_back(file);
  }
  return files;
}

Match Pairing::as_mapped(size_t file, const Expected& expected) {
  const MapEntry& line = *given[file];
  if (auto match = search.match(file, expected)) {
    if (line.scale && !match->is_quantized && expected.values.size() >= kFewestToShowAGrid) {
      throw InputError(map.path,
                       std::format("it gives a scale for '{}', which holds no codes", line.file),
                       "Leave the scale empty");
    }
    return search.assume(file, match->reading, expected).value();
  }
  refuse_line_of(file, expected.shape);
}

void Pairing::refuse_line_of(size_t file, const Shape& shape) const {
  const MapEntry& line = *given[file];
  const std::string& failure = search.failure(file);
  const auto has_layout = [&](size_t rank) {
    return device_layout(line.layout, Shape(rank, 1)).has_value();
  };
  if (!line.layout.empty() && !has_layout(4) && !has_layout(5)) {
    throw InputError(
        map.path,
        std::format("it has '{}' in the layout {}, which is unknown", line.file, line.layout),
        "Give one like ND, NCHW, NHWC or NC1HWC0:16, or leave it empty to have it found");
  }
  const std::string cause =
      std::format("'{}' does not hold the {} of '{}'{}{}", line.file, tensor::describe(shape),
                  line.tensor, line.type.empty() ? "" : " as " + line.type,
                  line.layout.empty() ? "" : " in the layout " + line.layout);
  throw InputError(
      map.path,
      failure.empty() ? cause : std::format("'{}' cannot be read: {}", line.file, failure),
      "Correct that line, or take it out");
}

Tensor Pairing::device_values(size_t step) const {
  const auto& [match, basis, gains] = pairs[step].value();
  const Tensor values = read_as(dumped(match.file), match.reading).values;
  if (gains) return gains->to_model(values);
  return match.reading.encoding ? values : model.as_read(step, values);
}

Walk Pairing::walk_to(const std::vector<size_t>& targets,
                      std::map<size_t, Tensor> exchanged) const {
  const auto shared = std::make_shared<std::map<size_t, Tensor>>(std::move(exchanged));
  const auto has = [this, shared](size_t step) { return pairs[step] || shared->contains(step); };
  const auto get = [this, shared](size_t step) {
    return shared->contains(step) ? shared->at(step) : device_values(step);
  };
  return {model, inputs, targets, {has, get}};
}

std::vector<Expected> Pairing::predict(Walk walk, const std::vector<size_t>& targets) const {
  std::vector<Expected> expected(targets.size());
  const WeightEdit edit = rounded_weights(rounding);
  while (!walk.done()) {
    Tensor values = walk.attempt(edit);
    if (const auto target = std::ranges::find(targets, walk.step()); target != targets.end()) {
      expected[static_cast<size_t>(target - targets.begin())] = {model[walk.step()], values};
    }
    walk.advance(std::move(values));
  }
  return expected;
}

}  // namespace quantscope::dumps
