#include "core/jobs/dump_yardstick.h"

#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/compare/failures.h"
#include "core/graph/onnx_file.h"
#include "core/jobs/dump_samples.h"
#include "core/jobs/input_files.h"
#include "core/jobs/sentences.h"
#include "core/samples/inputs.h"

namespace quantscope {

void refuse_data_flags(const DataOptions& options, std::string_view cause,
                       std::string_view next_step) {
  const std::pair<std::string_view, bool> flags[] = {
      {"--data", !options.data.empty()},           {"--preprocess", !options.preprocess.empty()},
      {"--mean", !options.mean.empty()},           {"--std", !options.std.empty()},
      {"--color", !options.color.empty()},         {"--aipp", !options.aipp.empty()},
      {"--normalize", !options.normalize.empty()}, {"--labels", !options.labels.empty()},
      {"--seed", options.seed.has_value()}};
  for (const auto& [flag, is_set] : flags) {
    if (is_set) throw InputError(flag, cause, next_step);
  }
}

DumpYardstick::DumpYardstick(const std::string& model_path, const Dump& device,
                             const CompareRequest& request, const Host& host)
    : host_(host),
      options_(request.data),
      model_(host.runtime, load_model(host.files, model_path), {.fusion = request.fusion}),
      inputs_(inputs_of(model_.model())) {
  if (options_.data.empty() && !options_.seed) {
    refuse_data_flags(options_,
                      "without --data, the inputs are the dump's own and are used as they are",
                      "Give the data that the device ran on, with --data");
    if (!options_.input_shape.empty()) inputs_ = with_input_shapes(inputs_, options_.input_shape);
    return;
  }
  const auto open = [&](Side side) {
    return open_samples_for(device, {host.files, load_tensor, name_of(side)}, inputs_, options_);
  };
  other_ways_ = open(Side::reference);
  samples_ = std::move(other_ways_.front());
  other_ways_.erase(other_ways_.begin());
  if (differs_by_side(options_)) {
    device_samples_ = std::move(open(Side::candidate).front());
    other_ways_.clear();
  }
  indexes_ = match_samples(device, *samples_);
}

TensorMap DumpYardstick::decoded(TensorMap inputs) const {
  for (auto& [name, tensor] : inputs) tensor = model_.decode(name, tensor);
  return inputs;
}

TensorMap DumpYardstick::made_up_inputs() const {
  return decoded(open_samples({host_.files, load_tensor}, inputs_, {.samples = 1})->load(0).inputs);
}

DumpAlignment DumpYardstick::align_on(const Samples* samples, const Dump& dump, const DumpMap& map,
                                      const TensorMap* fallback) const {
  TensorMap data;
  if (samples) data = decoded(samples->load(indexes_.front()).inputs);
  return blaming(model_.model(), samples ? "the first" : "the dump's", [&] {
    return align_dump(model_, inputs_, dump, map, samples ? &data : fallback, host_.progress);
  });
}

DumpAlignment DumpYardstick::align(const Dump& dump, const DumpMap& map,
                                   const TensorMap* fallback) {
  DumpAlignment alignment =
      align_on((device_samples_ ? device_samples_ : samples_).get(), dump, map, fallback);
  for (std::unique_ptr<Samples>& way : std::exchange(other_ways_, {})) {
    if (alignment.wrong_on_data < kFewWrongAtStart) break;
    DumpAlignment other = align_on(way.get(), dump, map, fallback);
    if (other.wrong_on_data >= alignment.wrong_on_data / 2) continue;
    alignment = std::move(other);
    samples_ = std::move(way);
  }
  return alignment;
}

DumpData DumpYardstick::data_for(const Dump& dump, const Dump& source,
                                 const DumpAlignment& of_source) const {
  DumpData data;
  if (samples_) {
    data.samples = indexes_.size();
    data.load = [this](size_t index) {
      Sample sample = samples_->load(indexes_[index]);
      sample.inputs = decoded(std::move(sample.inputs));
      return sample;
    };
  } else {
    data = data_in_dump(model_, inputs_, source, of_source);
  }
  if (device_samples_) {
    data.load_for_device = [this](size_t index) {
      return decoded(device_samples_->load(indexes_[index]).inputs);
    };
  }
  data.samples = std::min(data.samples, dump.samples.size());
  return data;
}

void DumpYardstick::explain(const DumpData& data, const Dump& dump, Analysis& analysis) const {
  if (!samples_) {
    prepend(analysis.provenance.notes, {"The inputs were taken from the dump."});
    return;
  }
  for (const Samples* samples : {device_samples_.get(), samples_.get()}) {
    if (!samples) continue;
    prepend(analysis.provenance.notes, samples->notes());
    prepend(analysis.warnings, samples->warnings());
  }
  if (samples_->size() > dump.samples.size()) {
    analysis.warnings.push_back(
        std::format("The data has {} and the dump {}. The figures cover {} of each.",
                    counted(samples_->size(), "sample"), dump.samples.size(), data.samples));
  }
  if (const std::vector<std::string> random = samples_->random_inputs();
      !random.empty() && !options_.seed) {
    analysis.gaps.push_back(
        {kRandomInputs,
         std::format("The input '{}' got random values, and not the device's.", random[0]),
         "Give every input that the device ran on, with --data."});
  }
}

}  // namespace quantscope
