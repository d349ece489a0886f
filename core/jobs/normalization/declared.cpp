// What a model's makers wrote down: Transformers' config, and the metadata of some exporters.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/jobs/normalization/evidence.h"

namespace quantscope::jobs {
namespace {

using Numbers = std::vector<double>;

constexpr const char* kConfigName = "preprocessor_config.json";

bool is_usable(const ImageNormalization& found) {
  const auto fits = [](const Numbers& values) { return values.size() == 1 || values.size() == 3; };
  return fits(found.mean) && fits(found.std) && std::ranges::min(found.std) > 0;
}

Numbers numbers_in(const nlohmann::json& value) {
  return value.is_array() ? value.get<Numbers>() : Numbers{value.get<double>()};
}

/// Transformers computes (pixel · rescale_factor − image_mean) / image_std. Nothing for the config
/// of another kind of input, such as audio.
std::optional<NormalizationEvidence> from_config(nlohmann::json config) {
  constexpr int kPillowBicubic = 3;
  std::erase_if(config.get_ref<nlohmann::json::object_t&>(),
                [](auto& each) { return each.second.is_null(); });
  if (!config.contains("image_mean") && !config.contains("do_rescale")) return std::nullopt;
  NormalizationEvidence found{.source = kConfigName};
  ImageNormalization& how = found.normalization;
  if (config.value("do_normalize", config.contains("image_mean"))) {
    // Without them, each class of processor has defaults of its own.
    if (!config.contains("image_mean") || !config.contains("image_std")) return std::nullopt;
    how.mean = numbers_in(config["image_mean"]);
    how.std = numbers_in(config["image_std"]);
  }
  const bool rescales = config.value("do_rescale", true);
  const double factor = rescales ? config.value("rescale_factor", 1.0 / 255) : 1.0;
  const double offset = rescales && config.value("rescale_offset", false) ? 1 : 0;
  for (double& mean : how.mean) mean = (mean + offset) / factor;
  // EfficientNet's processor divides by the deviation once more.
  const bool divides_twice = config.value("include_top", false) && config.contains("image_std");
  for (double& deviation : how.std)
    deviation = deviation * (divides_twice ? deviation : 1) / factor;
  how.is_bgr = config.value("do_flip_channel_order", false);
  const bool crops = config.value("do_center_crop", false) || config.value("crop_pct", 1.0) < 1;
  found.framing = std::string(crops ? "crop" : "stretch") +
                  (config.value("resample", 0) == kPillowBicubic ? ":bicubic" : ":pillow");
  return found;
}

std::optional<NormalizationEvidence> from_config_beside(const Model& model, const Files& files) {
  const std::string path = preprocessor_config_of(model.path, files).value_or("");
  if (path.empty()) return std::nullopt;
  const auto refusal = [&](std::string_view cause) {
    return InputError(path, cause,
                      "Correct it, or say how the images are prepared with --normalize");
  };
  const std::string text = read_config(*files.open(path), path);
  try {
    const auto found =
        from_config(nlohmann::json::parse(limited_json(text, path, kMostConfigValues)));
    if (found && !is_usable(found->normalization))
      throw refusal(
          "image_mean and image_std are not one number or three, with deviations above 0");
    return found;
  } catch (const nlohmann::json::exception& error) {
    throw refusal(std::string("it is not an image processor's config: ") + error.what());
  }
}

/// "[0.485, 0.456, 0.406]" or "127.5"; empty if it is anything else.
Numbers numbers_in_text(std::string text) {
  std::erase_if(text, [](char each) {
    return std::string_view("[]()").find(each) != std::string_view::npos;
  });
  Numbers numbers;
  for (const std::string_view part : split(text, ',')) {
    const std::optional<double> number = parse_number(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<NormalizationEvidence> from_metadata(const Model& model) {
  ByName<std::string> entries;
  for (const auto& [key, value] : model.metadata) entries[lower_case(key)] = lower_case(value);
  NormalizationEvidence found{.source = "the model's metadata"};
  ImageNormalization& how = found.normalization;

  // Windows ML's, which the ONNX standard documents.
  for (const auto& [range, name] : {std::pair("nominalrange_0_255", "none"),
                                    {"normalized_0_1", "unit"},
                                    {"normalized_1_1", "signed"}}) {
    if (entries["image.nominalpixelrange"] != range) continue;
    how = *normalization_named(name);
    how.is_bgr = entries["image.bitmappixelformat"].starts_with("bgr");
    return found;
  }
  if (entries["author"] == "ultralytics") {
    how = *normalization_named("unit");
    if (entries["task"] != "classify") found.framing = "letterbox";
    return found;
  }
  for (const std::string prefix : {"", "image_", "input_", "pixel_", "normalize_"}) {
    how = {.mean = numbers_in_text(entries[prefix + "mean"]),
           .std = numbers_in_text(entries[prefix + "std"])};
    if (!is_usable(how)) continue;
    const double largest = std::max(std::ranges::max(how.mean), std::ranges::max(how.std));
    // A mean of 0 and a deviation of 1 may be meant for either scale.
    if (largest == 1) return std::nullopt;
    for (Numbers* values : {&how.mean, &how.std}) {
      for (double& value : *values) value *= largest < 1 ? 255 : 1;
    }
    return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> preprocessor_config_of(const std::string& model, const Files& files) {
  const std::string_view folder = parent_folder(model);
  std::string path = join_path(folder, kConfigName);
  // Models on the Hugging Face Hub lie in a folder "onnx", and their config above it.
  if (files.kind(path) != PathKind::file && file_name(folder) == "onnx")
    path = join_path(parent_folder(folder), kConfigName);
  return files.kind(path) == PathKind::file ? std::optional(path) : std::nullopt;
}

std::optional<NormalizationEvidence> declared_normalization(const Model& model,
                                                            const Files& files) {
  std::optional<NormalizationEvidence> found = from_config_beside(model, files);
  return found ? found : from_metadata(model);
}

}  // namespace quantscope::jobs
