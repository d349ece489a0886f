#include "core/metrics/metric.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/analysis/language_fields.h"
#include "core/base/strings.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::metrics {

template <>
Metrics find_metrics<Task::none>(const TaskEvidence& /*evidence*/) {
  return {};
}

Metrics metrics_for(std::optional<Task> named, TaskEvidence evidence) {
  constexpr auto kFinders = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{&find_metrics<static_cast<Task>(kIndex)>...};
  }(std::make_index_sequence<kTasks.size()>());
  evidence.named = named.has_value();
  if (named) return kFinders[static_cast<size_t>(*named)](evidence);
  Metrics found;
  for (size_t guess = 0; guess < kFinders.size() && found.empty(); ++guess)
    found = kFinders[guess](evidence);
  return found;
}

bool OutputSketch::is_called(std::initializer_list<std::string_view> words) const {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(words,
                             [&](auto word) { return lower.find(word) != std::string::npos; });
}

void Metric::report(OutputResult& output) const {
  output.task = task;
  output.agreement = value();
  if (output.agreement) output.agreement_interval = scores.interval_around(*output.agreement);
  if (task == Task::classification) output.top1_agreement = output.agreement;
}

void Metric::keep(Example example) {
  constexpr size_t kMostExamples = 10;
  const auto place =
      std::ranges::upper_bound(examples, example.difference, std::greater(), &Example::difference);
  examples.insert(place, std::move(example));
  if (examples.size() > kMostExamples) examples.pop_back();
}

void Metric::save(Packer& packer) { packer(overlaps, scores, signs, examples); }

void Metric::append_saved(Packer& packer) {
  std::map<int64_t, Overlap> later_overlaps;
  ScoreTally later_scores;
  std::map<int64_t, uint64_t> later_signs;
  std::vector<Example> later_examples;
  packer(later_overlaps, later_scores, later_signs, later_examples);
  for (Example& example : later_examples) keep(std::move(example));
  for (const auto& [label, more] : later_overlaps) {
    overlaps[label].both += more.both;
    overlaps[label].either += more.either;
  }
  scores.append(later_scores);
  for (const auto& [key, count] : later_signs) signs[key] += count;
}

bool OutputSketch::holds_probabilities() const {
  return is_float(tensor.type()) &&
         std::ranges::all_of(to_vector<float>(tensor), [](float x) { return x >= 0 && x <= 1; });
}

std::vector<int64_t> arg_max(const Tensor& scores, size_t axis) {
  const Tensor floats = convert(scores, ElementType::float32);
  const auto layout = ChannelLayout::around(scores.shape(), axis);
  std::vector<int64_t> indices(layout.outer * layout.inner);
  std::vector<float> greatest(indices.size(), -std::numeric_limits<float>::infinity());
  const std::span<const float> values = floats.values<float>();
  layout.for_each_run([&](size_t channel, size_t offset) {
    for (size_t i = 0; i < layout.inner; ++i) {
      const size_t position = offset / (layout.channels * layout.inner) * layout.inner + i;
      const float value = values[offset + i];
      if (value > greatest[position] || std::isnan(value)) {
        greatest[position] = value;
        indices[position] = std::isnan(value) ? -1 : static_cast<int64_t>(channel);
      }
    }
  });
  return indices;
}

void TaskEvidence::add_input(const Shape& shape, std::optional<size_t> channel_axis) {
  if (shape.size() != 4 || !image_size.empty()) return;
  const size_t height = channel_axis == 1 ? 2 : 1;
  image_size = {shape[height], shape[height + 1]};
}

}  // namespace quantscope::metrics
