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
/// Ratios of the data to the encoding's range that neither clipping nor outliers explain.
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

InputRanges ranges_of(std::span<const TensorMap> samples) {
  InputRanges ranges;
  for (const TensorMap& sample : samples) {
    for (const auto& [name, tensor] : sample) {
      if (!is_float(tensor.type())) continue;
      const Range own = targets::bounds_of(convert(tensor, ElementType::float32));
      Range& whole = ranges[name];
      whole = {std::min(whole.min, own.min), std::max(whole.max, own.max)};
    }
  }
  return ranges;
}

/// Flags are the way around a malformed config, so it must not stop a run that has them.
std::optional<NormalizationEvidence> declared_if_readable(const Model& model, const Files& files) {
  try {
    return declared_normalization(model, files);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Dark or pale images give a part of the expected range, so a narrower one counts only if it is a
/// usual one. Arrays may hold anything, so only a usual range counts for them.
bool is_on_other_scale(Range data, Range expected, bool are_images) {
  if (is_like(data, expected)) return false;
  const double slack = kTolerance * (expected.max - expected.min);
  return normalization_like(data) ||
         (are_images && (data.min < expected.min - slack || data.max > expected.max + slack));
}

/// If an input gets other values than the graph or the model's makers say that it takes.
std::optional<Gap> gap_from_evidence(const Model& model, const Samples& samples,
                                     const InputRanges& ranges, const Files& files) {
  for (const InputSpec& input : inputs_of(model)) {
    if (!image_layout(input) || !ranges.contains(input.name)) continue;
    const bool are_images = std::ranges::count(samples.image_inputs(), input.name) > 0;
    const auto built_in = built_in_normalization(model, input);
    const auto found = built_in || !are_images ? built_in : declared_if_readable(model, files);
    if (!found) continue;
    const Range data = ranges.at(input.name);
    const Range expected = found->normalization.range();
    if (!is_on_other_scale(data, expected, are_images)) continue;
    const std::string next_step =
        built_in
            ? "Leave out --normalize, --mean and --std: the graph normalizes the images itself."
            : std::format("Leave out the flags, or correct {} if it is wrong.", found->source);
    return Gap{
        kWrongInputs,
        std::format("The {} give '{}' values from {}, where {} {} {}.",
                    are_images ? "flags" : "arrays", input.name, diagnose::range_text(data),
                    found->source, built_in ? "takes" : "says", diagnose::range_text(expected)),
        are_images ? next_step : "Save the arrays on that scale."};
  }
  return std::nullopt;
}

std::optional<Gap> gap_from_symptom(const Model& model, std::span<const TensorMap> probes,
                                    const Runtime& runtime) {
  const std::optional<std::string> symptom = clear_symptom(model, probes, runtime);
  if (!symptom) return std::nullopt;
  return Gap{kWrongInputs, std::format("For this model, {}.", *symptom),
             "Prepare the data as in training: check --normalize, --mean and --std, "
             "or the arrays' scale."};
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

InputRanges check_samples(const Model& reference, const Samples& samples, const Host& host,
                          Remarks& remarks) {
  if (!remarks.gaps.empty()) return {};
  std::optional<Gap> gap = gap_of_random_inputs(samples);
  if (gap) {
    remarks.gaps.push_back(std::move(*gap));
    return {};
  }
  const std::vector<TensorMap> probes = probe_inputs(samples);
  InputRanges ranges = ranges_of(probes);
  // A normalization that was taken from the evidence cannot contradict it.
  if (remarks.normalization.empty())
    gap = gap_from_evidence(reference, samples, ranges, host.files);
  if (!gap) gap = gap_from_symptom(reference, probes, host.runtime);
  if (gap) {
    remarks.warnings.push_back(gap->reason);
    remarks.gaps.push_back(std::move(*gap));
  }
  return ranges;
}

std::optional<Contradiction> contradiction_with_encoding(const FedModels& models,
                                                         const InputRanges& ranges,
                                                         const Files& files) {
  if (!models.quantized) return std::nullopt;
  const align::InputBridge bridge(models.reference, *models.quantized);
  for (const InputSpec& input : bridge.shared_specs()) {
    const auto encoding =
        ranges.contains(input.name) ? encoding_at(input.name, models, bridge) : std::nullopt;
    if (!encoding) continue;
    const Range data = ranges.at(input.name);
    if (!std::isfinite(targets::magnitude_of(data)) || !contradicts(data, *encoding, input))
      continue;
    auto declared =
        image_layout(input) ? built_in_normalization(models.reference, input) : std::nullopt;
    if (!declared && image_layout(input)) declared = declared_if_readable(models.reference, files);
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
