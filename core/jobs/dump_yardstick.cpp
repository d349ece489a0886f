#include "core/jobs/dump_yardstick.h"

#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/compare/failures.h"
#include "core/graph/onnx_file.h"
#include "core/jobs/dump_samples.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/input_checks.h"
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
  // The dump's first samples are the data's first, and not as many from all over it.
  if (device.has_more_samples && !options_.data.empty()) options_.samples.reset();
  options_ =
      settle_normalization({model_.model(), &model_.model()}, options_, host).noted_in(remarks_);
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
  if (!remarks_.gaps.empty() && !device_samples_) add_usual_normalizations();
  indexes_ = match_samples(device, *samples_);
}

/// The device's first layer then shows which of them it got.
void DumpYardstick::add_usual_normalizations() {
  for (const Normalization& each : usual_normalizations()) {
    if (each.name.empty()) continue;
    DataOptions options = options_;
    options.normalize = {each.name};
    try {
      other_ways_.push_back(open_inputs(host_.files, inputs_, options));
      tried_[other_ways_.back().get()] = &each;
    } catch (const InputError&) {
      continue;  // these images or inputs do not take it
    }
  }
  // The samples that are open already have the pixels as stored, unless evidence said otherwise.
  if (options_.normalize.empty()) tried_[samples_.get()] = normalization_named("none");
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
    std::swap(samples_, way);
  }
  const auto tried = tried_.find(samples_.get());
  if (!remarks_.gaps.empty() && !device_samples_ && alignment.wrong_on_data < kFewWrongAtStart) {
    remarks_.gaps.clear();
    if (tried != tried_.end()) {
      remarks_.normalization =
          std::format("Normalization: {} (--normalize {}), from the dump's values.",
                      tried->second->description, tried->second->name);
    }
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
  if (samples_->size() > dump.samples.size() && !dump.has_more_samples) {
    analysis.warnings.push_back(
        std::format("The data has {} and the dump {}. The figures cover {} of each.",
                    counted(samples_->size(), "sample"), dump.samples.size(), data.samples));
  }
  analysis.provenance.normalization = remarks_.normalization;
  analysis.gaps.insert(analysis.gaps.begin(), remarks_.gaps.begin(), remarks_.gaps.end());
  if (std::optional<Gap> gap = gap_of_random_inputs(*samples_))
    analysis.gaps.push_back(std::move(*gap));
}

}  // namespace quantscope
