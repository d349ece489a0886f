#include "core/jobs/normalization/input_checks.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/strings.h"
#include "core/diagnose/cause_context.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/symptoms.h"
#include "core/samples/data_file.h"
#include "core/samples/images/image_layout.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"

namespace quantscope::jobs {
namespace {

constexpr size_t kProbes = 6;
/// As `is_like`'s default: a few photos need not reach both 0 and 255.
constexpr double kTolerance = 0.12;
/// No choice of ranges clips this much, and no outlier stretches a range that far.
constexpr double kFarAbove = 8;
constexpr double kFarBelow = 1.0 / 64;

bool contradicts(Range data, const InputEncoding& encoding, const InputSpec& input) {
  const double ratio = targets::magnitude_of(data) / targets::magnitude_of(encoding.reach);
  if (ratio == 0) return false;  // a state, or silence
  if (ratio >= kFarAbove || ratio <= kFarBelow) return true;
  const auto was_calibrated_as = [&](const ImageNormalization& each) {
    return encoding.follows_from(each.range(), kTolerance);
  };
  const ImageNormalization* actual = image_layout(input) ? normalization_like(data) : nullptr;
  return actual && !was_calibrated_as(*actual) && !encoding.follows_from(data, kTolerance) &&
         std::ranges::any_of(usual_normalizations(), was_calibrated_as);
}

Range range_of(const std::string& input, std::span<const TensorMap> samples) {
  Range whole;
  for (const TensorMap& sample : samples) {
    const Range own = targets::bounds_of(convert(sample.at(input), ElementType::float32));
    whole = {std::min(whole.min, own.min), std::max(whole.max, own.max)};
  }
  return whole;
}

/// Flags are the way around a malformed config, so it must not stop a run that has them.
std::optional<NormalizationEvidence> declared_if_readable(const Model& model, const Files& files) {
  try {
    return declared_normalization(model, files);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// If the flags give an image input other values than the model's makers declare.
std::optional<Gap> gap_from_declared(const Model& model, const Samples& samples,
                                     std::span<const TensorMap> probes, const Files& files) {
  const auto declared = declared_if_readable(model, files);
  if (!declared) return std::nullopt;
  for (const InputSpec& input : inputs_of(model)) {
    if (std::ranges::count(samples.image_inputs(), input.name) == 0 ||
        built_in_normalization(model, input))
      continue;
    const Range data = range_of(input.name, probes);
    if (!normalization_like(data) || is_like(data, declared->normalization.range())) continue;
    return Gap{kWrongInputs,
               std::format("The flags give '{}' values from {}, where {} says {}.", input.name,
                           diagnose::range_text(data), declared->source,
                           diagnose::range_text(declared->normalization.range())),
               std::format("Leave out the flags, or correct {} if it is wrong.", declared->source)};
  }
  return std::nullopt;
}

std::string_view without_full_stop(std::string_view sentence) {
  return sentence.substr(0, sentence.size() - (sentence.ends_with('.') ? 1 : 0));
}

}  // namespace

std::vector<TensorMap> probe_inputs(const Samples& samples) {
  std::vector<TensorMap> probes;
  for (const size_t index : spread_indices(samples.size(), kProbes))
    probes.push_back(samples.load(index).inputs);
  return probes;
}

std::optional<InputEncoding> encoding_at(const std::string& input, const FedModels& models,
                                         const align::InputBridge& bridge) {
  const auto pair = std::ranges::find(bridge.pairs(), input, &align::InputPair::reference);
  if (!models.quantized || pair == bridge.pairs().end()) return std::nullopt;
  return input_encoding(*models.quantized, pair->candidate);
}

std::optional<Gap> gap_of_random_inputs(const Samples& samples) {
  std::vector<std::string> random = samples.random_inputs();
  if (random.empty()) return std::nullopt;
  for (std::string& name : random) name = std::format("'{}'", name);
  return Gap{kRandomInputs,
             std::format("No data was given for {}, so the values are random.", first_few(random)),
             "Give real samples with --data."};
}

void check_samples(const Model& reference, const Samples& samples, const Host& host,
                   Remarks& remarks) {
  if (!remarks.gaps.empty()) return;
  if (std::optional<Gap> gap = gap_of_random_inputs(samples))
    return remarks.gaps.push_back(std::move(*gap));
  const std::vector<TensorMap> probes = probe_inputs(samples);
  // A normalization that was taken from evidence has weighed the declared one already.
  if (remarks.normalization.empty()) {
    if (std::optional<Gap> gap = gap_from_declared(reference, samples, probes, host.files)) {
      remarks.warnings.push_back(gap->reason);
      return remarks.gaps.push_back(std::move(*gap));
    }
  }
  const std::optional<std::string> symptom = clear_symptom(reference, probes, host.runtime);
  if (!symptom) return;
  remarks.gaps.push_back({kWrongInputs, std::format("For this model, {}.", *symptom),
                          "Prepare the data as in training: check --normalize, --mean and --std, "
                          "or the arrays' scale."});
  remarks.warnings.push_back(remarks.gaps.back().reason);
}

std::optional<Contradiction> contradiction_with_encoding(const FedModels& models,
                                                         const Samples& samples,
                                                         const Files& files) {
  if (!models.quantized || !samples.random_inputs().empty()) return std::nullopt;
  const align::InputBridge bridge(models.reference, *models.quantized);
  std::vector<TensorMap> probes;
  for (const InputSpec& input : bridge.shared_specs()) {
    const auto encoding =
        is_float(input.type) ? encoding_at(input.name, models, bridge) : std::nullopt;
    if (!encoding) continue;
    if (probes.empty()) probes = probe_inputs(samples);
    const Range data = range_of(input.name, probes);
    if (!std::isfinite(targets::magnitude_of(data)) || !contradicts(data, *encoding, input))
      continue;
    const auto declared =
        image_layout(input) ? declared_if_readable(models.reference, files) : std::nullopt;
    return Contradiction{
        {kWrongInputs,
         std::format("The input '{}' was calibrated on values from {}, and this data runs from {}.",
                     input.name, diagnose::range_text(encoding->reach), diagnose::range_text(data)),
         "Prepare the data as in deployment, with --normalize or --mean and --std for images. "
         "If it is so already, the calibration was wrong: quantize the float model again."},
        declared && is_like(data, declared->normalization.range())};
  }
  return std::nullopt;
}

InputError refusal_for(const Gap& gap) {
  std::string cause(without_full_stop(gap.reason));
  cause.replace(0, 1, lower_case(cause.substr(0, 1)));
  return {"--data", cause, without_full_stop(gap.next_step)};
}

}  // namespace quantscope::jobs
