#include "core/jobs/sides/dump_reference.h"

#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/sides/dump_samples.h"
#include "core/run/failures.h"
#include "core/samples/inputs.h"
#include "core/samples/remarks.h"
#include "core/stats/tensor_errors.h"

namespace quantscope::jobs {
namespace {

bool holds_every_input(const dumps::SteppedModel& model, const dumps::DumpAlignment& alignment) {
  for (size_t step = 0; step < model.size() && model[step].is_input(); ++step) {
    if (!alignment.files[step]) return false;
  }
  return true;
}

}  // namespace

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

DumpReference::DumpReference(const std::string& model_path, const dumps::Dump& device,
                             const config::CompareRequest& request, const Host& host)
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
  const bool is_unknown = !remarks_.gaps.empty() && remarks_.gaps[0].kind == kUnknownNormalization;
  if (is_unknown && !device_samples_) add_usual_normalizations();
  indexes_ = match_samples(device, *samples_);
}

/// The device's input, or else its first layer, then shows which of them it got.
void DumpReference::add_usual_normalizations() {
  for (const ImageNormalization& each : usual_normalizations()) {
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
  if (options_.normalize.empty() && options_.mean.empty())
    tried_[samples_.get()] = normalization_named("none");
}

/// Takes the way whose first sample is nearest to the device's input. Returns whether that is
/// another than before.
bool DumpReference::choose_by_input(const dumps::Dump& dump,
                                    const dumps::DumpAlignment& alignment) {
  // Another resize leaves a photo above this, and another usual scale below.
  constexpr double kSameScaleDb = 10;
  const TensorMap device = dumps::data_in_dump(model_, inputs_, dump, alignment).load(0).inputs;
  const auto sqnr_db = [&](const std::unique_ptr<Samples>& way) {
    double lowest = kMaxSqnrDb;
    for (const auto& [name, tensor] : decoded(way->load(indexes_.front()).inputs)) {
      if (device.at(name).shape() != tensor.shape()) return -kMaxSqnrDb;
      lowest =
          std::min(lowest, errors_between(device.at(name), tensor).figures().sqnr_db.value_or(0));
    }
    return lowest;
  };
  const auto nearest = std::ranges::max_element(other_ways_, {}, sqnr_db);
  const bool is_better =
      nearest != other_ways_.end() && sqnr_db(*nearest) > std::max(sqnr_db(samples_), kSameScaleDb);
  if (is_better) std::swap(samples_, *nearest);
  if (sqnr_db(samples_) > kSameScaleDb) confirm_normalization();
  return is_better;
}

void DumpReference::confirm_normalization() {
  remarks_.gaps.clear();
  const auto tried = tried_.find(samples_.get());
  if (tried == tried_.end()) return;
  remarks_.normalization =
      std::format("Normalization: {} (--normalize {}), from the dump's values.",
                  tried->second->description, tried->second->name);
}

TensorMap DumpReference::decoded(TensorMap inputs) const {
  for (auto& [name, tensor] : inputs) tensor = model_.decode(name, tensor);
  return inputs;
}

TensorMap DumpReference::made_up_inputs() const {
  return decoded(open_samples({host_.files, load_tensor}, inputs_, {.samples = 1})->load(0).inputs);
}

dumps::DumpAlignment DumpReference::align_on(const Samples* samples, const dumps::Dump& dump,
                                             const dumps::DumpMap& map,
                                             const TensorMap* fallback) const {
  TensorMap data;
  if (samples) data = decoded(samples->load(indexes_.front()).inputs);
  return blaming(model_.model(), samples ? "the first" : "the dump's", [&] {
    return dumps::align_dump(model_, inputs_, dump, map, samples ? &data : fallback,
                             host_.progress);
  });
}

dumps::DumpAlignment DumpReference::align(const dumps::Dump& dump, const dumps::DumpMap& map,
                                          const TensorMap* fallback) {
  dumps::DumpAlignment alignment =
      align_on((device_samples_ ? device_samples_ : samples_).get(), dump, map, fallback);
  if (!tried_.empty() && holds_every_input(model_, alignment)) {
    // A replay starts from the dump's own input, so the first layer would confirm any data.
    const bool has_changed = choose_by_input(dump, alignment);
    other_ways_.clear();
    tried_.clear();
    return has_changed ? align_on(samples_.get(), dump, map, fallback) : alignment;
  }
  for (std::unique_ptr<Samples>& way : std::exchange(other_ways_, {})) {
    if (alignment.wrong_on_data < dumps::kFewWrongAtStart) break;
    dumps::DumpAlignment other = align_on(way.get(), dump, map, fallback);
    if (other.wrong_on_data >= alignment.wrong_on_data / 2) continue;
    alignment = std::move(other);
    std::swap(samples_, way);
  }
  if (!tried_.empty() && alignment.wrong_on_data < dumps::kFewWrongAtStart) confirm_normalization();
  tried_.clear();
  return alignment;
}

dumps::DumpData DumpReference::data_for(const dumps::Dump& dump, const dumps::Dump& source,
                                        const dumps::DumpAlignment& of_source) const {
  dumps::DumpData data;
  if (samples_) {
    data.samples = indexes_.size();
    data.load = [this](size_t index) {
      Sample sample = samples_->load(indexes_[index]);
      sample.inputs = decoded(std::move(sample.inputs));
      return sample;
    };
  } else {
    data = dumps::data_in_dump(model_, inputs_, source, of_source);
  }
  if (device_samples_) {
    data.load_for_device = [this](size_t index) {
      return decoded(device_samples_->load(indexes_[index]).inputs);
    };
  }
  data.samples = std::min(data.samples, dump.samples.size());
  return data;
}

void DumpReference::explain(const dumps::DumpData& data, const dumps::Dump& dump,
                            Analysis& analysis) const {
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
  prepend(analysis.provenance.notes, remarks_.notes);
  prepend(analysis.warnings, remarks_.warnings);
  analysis.provenance.normalization = remarks_.normalization;
  analysis.gaps.insert(analysis.gaps.begin(), remarks_.gaps.begin(), remarks_.gaps.end());
  if (std::optional<Gap> gap = gap_of_random_inputs(*samples_))
    analysis.gaps.push_back(std::move(*gap));
}

}  // namespace quantscope::jobs
