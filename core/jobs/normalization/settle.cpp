#include "core/jobs/normalization/settle.h"

#include <format>

#include "core/align/input_bridge.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/jobs/input_files.h"
#include "core/jobs/normalization/evidence.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/normalization/symptoms.h"
#include "core/samples/given_data.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/images/preprocessing.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

/// Photos reach both 0 and 255, so an encoding is this close to the range that it was made for.
/// CLIP's normalization is further than that from ImageNet's.
constexpr double kEncodingTolerance = 0.04;

constexpr const char* kHowToSayIt =
    "Say how with --normalize imagenet|unit|signed|none (ImageNet's mean and deviation, 0..1, "
    "-1..1, or as stored), or with --mean and --std.";
constexpr const char* kByEncoding =
    "the quantized model's input encoding, which shows its calibration and not its training";

std::string listed(const std::vector<double>& values) {
  std::vector<std::string> texts;
  for (const double value : values) texts.push_back(std::format("{:.9g}", value));
  return join(texts, ",");
}

std::string flags_for(const ImageNormalization& how) {
  const std::string order = how.is_bgr ? " --color bgr" : "";
  if (!how.name.empty()) return "--normalize " + how.name + order;
  return std::format("--mean {} --std {}{}", listed(how.mean), listed(how.std), order);
}

std::string describe(const ImageNormalization& how) {
  return how.name.empty() ? flags_for(how)
                          : std::format("{} ({})", how.description, flags_for(how));
}

Gap gap_of_tie(const InputSpec& input, const std::vector<ImageNormalization>& choices) {
  std::vector<std::string> flags;
  for (const ImageNormalization& each : choices) flags.push_back(flags_for(each));
  return {
      kUnknownNormalization,
      std::format("The labels were tried, and fit {} normalizations of '{}' about equally well.",
                  choices.size(), input.name),
      "Say which one the model was trained with: " + join(flags, " or ") + "."};
}

bool is_grey(const InputSpec& input) {
  return image_layout(input).value_or(ImageLayout{}).channels == 1;
}

ImageNormalization fitted_to(const InputSpec& input, const ImageNormalization& how) {
  return is_grey(input) ? how.for_grey() : how;
}

/// Such as torchvision's 0.229, which is meant for pixels that were divided by 255 already.
bool is_for_unit_scale(const std::string& setting) {
  const std::string_view values = std::string_view(setting).substr(setting.find_last_of("=:") + 1);
  return std::ranges::all_of(split(values, ','), [](std::string_view text) {
    const double value = parse_number(text).value_or(0);
    return value > 0 && value < 1;
  });
}

std::optional<Gap> gap_of_unit_scale(const DataOptions& options) {
  if (options.is_from_config || std::ranges::none_of(options.mean, is_for_unit_scale) ||
      std::ranges::none_of(options.std, is_for_unit_scale))
    return std::nullopt;
  return Gap{kWrongInputs, "The mean and deviation are under 1, but pixels run from 0 to 255.",
             "Multiply --mean and --std by 255, or use --normalize."};
}

/// The line beside the verdict. A clause that holds for all of the `inputs` names none of them.
std::string statement_of(const ByName<std::vector<std::string>>& inputs_by_clause,
                         const std::vector<std::string>& unknown, size_t inputs) {
  std::vector<std::string> clauses;
  for (const auto& [clause, names] : inputs_by_clause)
    clauses.push_back(names.size() == inputs ? clause
                                             : std::format("for {}, {}", join(names), clause));
  if (!unknown.empty())
    clauses.push_back("unknown for " + join(unknown) + ", which got the pixels as they are stored");
  return clauses.empty() ? "" : "Normalization: " + join(clauses, "; ") + ".";
}

class Settler {
 public:
  Settler(const FedModels& models, DataOptions options, const Files& files, const Host* host)
      : models_(models),
        files_(files),
        host_(host),
        bridge_(models.reference, models.quantized ? *models.quantized : models.reference),
        inputs_(with_input_shapes(bridge_.shared_specs(), options.input_shape)),
        result_{std::move(options)} {}

  SettledData run() && {
    std::vector<const InputSpec*> open;
    if (!result_.options.is_from_config) open = image_inputs_to_settle();
    if (result_.options.preprocess.empty()) settle_framing(open);
    std::erase_if(open, [&](const InputSpec* input) { return is_stated(*input); });
    ByName<std::vector<std::string>> inputs_by_clause;
    std::vector<std::string> unknown;
    bool trusts_encoding = false;
    for (const InputSpec* input : open) {
      const std::optional<NormalizationEvidence> found = evidence_for(*input, open.size() == 1);
      if (!found) {
        unknown.push_back("'" + input->name + "'");
        continue;
      }
      result_.options = with(found->normalization, *input);
      inputs_by_clause[describe(found->normalization) + ", from " + found->source].push_back(
          "'" + input->name + "'");
      // Caffe's normalization is not checked: its values are large by design, and it is not one
      // that a calibration gets by mistake.
      trusts_encoding |= found->is_from_encoding && !found->normalization.name.empty();
    }
    result_.statement = statement_of(inputs_by_clause, unknown, open.size());
    if (!unknown.empty()) {
      result_.gap = gap_of_unknown_normalization(join(unknown));
    } else if (trusts_encoding && host_) {
      check_against_float_model();
    }
    if (std::optional<Gap> gap = gap_of_unit_scale(result_.options)) result_.gap = std::move(gap);
    return std::move(result_);
  }

 private:
  bool is_stated(const InputSpec& input) const {
    return states_normalization(result_.options, inputs_, input);
  }

  /// Those that get images. None if the flags leave nothing open, which saves listing the files.
  std::vector<const InputSpec*> image_inputs_to_settle() const {
    const DataOptions& options = result_.options;
    const auto is_open = [&](const InputSpec& input) {
      return image_layout(input) && (options.preprocess.empty() || !is_stated(input));
    };
    if (!options.aipp.empty() || std::ranges::none_of(inputs_, is_open)) return {};
    Remarks repeated_later;
    std::vector<const InputSpec*> found;
    for (const auto& [input, data] :
         find_given_data(files_, inputs_, options.data, repeated_later)) {
      if (data.has_images() && is_open(*input)) found.push_back(input);
    }
    return found;
  }

  void settle_framing(const std::vector<const InputSpec*>& inputs) {
    if (inputs.empty()) return;
    std::optional<FramingEvidence> found;
    try {
      found = declared_framing(models_.reference, files_);
      if (!found && models_.quantized) found = declared_framing(*models_.quantized, files_);
    } catch (const InputError& error) {
      // It stops the run only if the normalization depends on it too.
      result_.warnings.push_back(
          std::format("The framing of the images is not taken from a config: {}", error.what()));
    }
    if (!found) return;
    for (const InputSpec* input : inputs) follow(*found, *input);
  }

  void follow(FramingEvidence framing, const InputSpec& input) {
    DataOptions& options = result_.options;
    const ImageLayout layout = image_layout(input).value_or(ImageLayout{});
    const bool is_open = layout.height == kDynamic && layout.width == kDynamic;
    bool has_size = layout.height != kDynamic && layout.width != kDynamic;
    if (framing.height > 0 && framing.width > 0) {
      if (is_open) {
        give_size(input, layout, framing);
        has_size = true;
      } else if (layout.height != framing.height || layout.width != framing.width) {
        framing.unsupported.push_back(
            std::format("a size of {}x{}", framing.width, framing.height));
      }
    }
    if (has_size || (is_open && framing.preprocess.starts_with("crop"))) {
      options.preprocess.push_back(input.name + "=" + framing.preprocess);
      result_.notes.push_back(std::format("The framing of '{}' is --preprocess {}, from {}.",
                                          input.name, framing.preprocess, framing.source));
    }
    if (framing.unsupported.empty()) return;
    result_.warnings.push_back(
        std::format("The images for '{}' do not get all that {} asks for: {}. Choose the nearest "
                    "framing with --preprocess, or give arrays.",
                    input.name, framing.source, join(framing.unsupported)));
  }

  void give_size(const InputSpec& input, const ImageLayout& layout,
                 const FramingEvidence& framing) {
    std::string& flag = result_.options.input_shape;
    const std::string sides = std::format("{},{}", framing.height, framing.width);
    flag += std::format("{}{}:{}{}", flag.empty() ? "" : ";", input.name, layout.batch ? "?," : "",
                        layout.channels_last ? std::format("{},{}", sides, layout.channels)
                                             : std::format("{},{}", layout.channels, sides));
  }

  /// The user's own --color stays in force.
  DataOptions with(const ImageNormalization& normalization, const InputSpec& input) const {
    const ImageNormalization how = fitted_to(input, normalization);
    DataOptions options = result_.options;
    const auto add = [&](std::vector<std::string>& flag, const std::string& value) {
      flag.push_back(input.name + "=" + value);
    };
    if (how.name.empty()) {
      add(options.mean, listed(how.mean));
      add(options.std, listed(how.std));
    } else {
      add(options.normalize, how.name);
    }
    if (how.is_bgr && options.color.empty()) add(options.color, "bgr");
    return options;
  }

  std::optional<NormalizationEvidence> evidence_for(const InputSpec& input, bool is_alone) {
    // A graph that normalizes takes plain pixels, whatever the config of its source says.
    if (auto found = built_in_normalization(models_.reference, input)) return found;
    for (const Model* model : {&models_.reference, models_.quantized}) {
      if (auto found = model ? declared_normalization(*model, files_) : std::nullopt) return found;
    }
    std::vector<ImageNormalization> choices(usual_normalizations().begin(),
                                            usual_normalizations().end());
    if (is_grey(input))
      std::erase_if(choices, [](const ImageNormalization& each) { return each.is_bgr; });
    std::vector<ImageNormalization> tied;
    if (is_alone && host_ && !result_.options.labels.empty()) {
      const auto open = [&](const ImageNormalization& each) {
        return open_inputs(files_, inputs_, with(each, input));
      };
      tied = best_by_labels(models_.reference, choices, open, *host_);
      if (tied.size() == 1) return NormalizationEvidence{tied.front(), "the labels"};
      if (!tied.empty()) choices = tied;
    }
    const std::optional<InputEncoding> encoding = encoding_at(input.name, models_, bridge_);
    std::erase_if(choices, [&](const ImageNormalization& each) {
      return !encoding ||
             !encoding->follows_from(fitted_to(input, each).range(), kEncodingTolerance);
    });
    if (choices.size() == 1) return NormalizationEvidence{choices.front(), kByEncoding, true};
    if (tied.empty()) return std::nullopt;
    result_.gap = gap_of_tie(input, tied);
    return NormalizationEvidence{tied.front(), "the labels, which fit it best but do not prove it"};
  }

  /// An encoding shows how the model was calibrated, which need not be how it was trained.
  void check_against_float_model() {
    const std::vector<TensorMap> samples =
        probe_inputs(*open_inputs(files_, inputs_, result_.options));
    std::optional<std::string> symptom = clear_symptom(models_.reference, samples, host_->runtime);
    if (!symptom) symptom = likely_symptom(models_.reference, samples, host_->runtime);
    if (!symptom) return;
    result_.gap = {
        kUnknownNormalization,
        std::format(
            "The model may have been calibrated on wrongly normalized images: with those, {}.",
            *symptom),
        kHowToSayIt};
  }

  FedModels models_;
  const Files& files_;
  const Host* host_;
  align::InputBridge bridge_;
  std::vector<InputSpec> inputs_;
  SettledData result_;
};

}  // namespace

Gap gap_of_unknown_normalization(const std::string& inputs) {
  return {kUnknownNormalization,
          std::format("Nothing shows how the images for {} are normalized.", inputs), kHowToSayIt};
}

DataOptions SettledData::noted_in(Remarks& remarks) && {
  if (!statement.empty()) remarks.normalization = std::move(statement);
  if (gap) remarks.gaps.push_back(std::move(*gap));
  prepend(remarks.notes, notes);
  prepend(remarks.warnings, warnings);
  return std::move(options);
}

DataOptions SettledData::required_by(Remarks& remarks) && {
  if (gap) throw refusal_for(*gap);
  return std::move(*this).noted_in(remarks);
}

SettledData settle_normalization(const FedModels& models, DataOptions options, const Host& host) {
  if (options.data.empty()) return {std::move(options)};
  return Settler(models, std::move(options), host.files, &host).run();
}

SettledData settle_normalization(const FedModels& models, DataOptions options, const Files& files) {
  if (options.data.empty()) return {std::move(options)};
  return Settler(models, std::move(options), files, nullptr).run();
}

}  // namespace quantscope::jobs
