#include "core/search/judge.h"

#include <cmath>

#include "core/encodings/write.h"
#include "core/kernels/chip.h"
#include "core/run/tap.h"
#include "core/samples/sample_order.h"
#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::search {

ErrorSums errors_between(const Tensor& expected, const Tensor& actual) {
  const Tensor reference = convert(expected, ElementType::float32);
  const Tensor candidate = actual.shape() == expected.shape()
                               ? convert(actual, ElementType::float32)
                               : Tensor::zeros(ElementType::float32, expected.shape());
  return sum_errors(reference.values<float>(), candidate.values<float>());
}

Judge::Judge(const Model& original, const SampleSet& samples, const Host& host)
    : Judge(original, samples, samples.held_out() > 0 ? samples.held_out() : samples.size(), host) {
}

Judge::Judge(const Model& original, const SampleSet& samples, size_t count, const Host& host)
    : samples_(samples),
      host_(host),
      expected_(outputs_of(original, host.workers, count, nullptr)) {}

Judge::Outputs Judge::outputs_of(const Model& model, const Workers& workers, size_t count,
                                 const Simulator* chip) const {
  std::vector<std::string> wanted;
  for (const std::string& name : model.graph.outputs) {
    if (holds_numbers(model.graph, name) && std::ranges::count(wanted, name) == 0)
      wanted.push_back(name);
  }
  const Tap tap(model, wanted, {.simulator = chip}, host_);
  Outputs outputs(count);
  SampleOrder().run(workers, std::min(workers.count(), tap.threads()), count, [&](size_t index) {
    tap.run(samples_.load(index),
            [&](const std::string& name, const Tensor& tensor) { outputs[index][name] = tensor; });
  });
  return outputs;
}

double Judge::noise_of(const Model& model, const Workers& workers, size_t most_samples,
                       const Simulator* chip) const {
  const Outputs actual = outputs_of(model, workers, std::min(most_samples, samples()), chip);
  ByName<ErrorSums> sums;
  for (size_t index = 0; index < actual.size(); ++index) {
    for (const auto& [name, expected] : expected_[index]) {
      sums[name].merge(errors_between(expected, actual[index].at(name)));
    }
  }
  double noise = 0;
  for (const auto& [name, sum] : sums) {
    if (sum.new_non_finite > 0) return INFINITY;
    if (sum.reference_energy > 0) noise += sum.error_energy / sum.reference_energy;
  }
  return noise / std::max(1.0, static_cast<double>(sums.size()));
}

double noise_on(const targets::Target& target, const EncodedModel& model, const Judge& judge,
                const Host& host) {
  const kernels::Chip chip(target.arithmetic);
  return judge.noise_of(write_encodings(model.model, model.encodings), host.workers, SIZE_MAX,
                        &chip);
}

double decibels_of(double noise) {
  return std::clamp(-10 * std::log10(noise), -kMaxSqnrDb, kMaxSqnrDb);
}

}  // namespace quantscope::search
