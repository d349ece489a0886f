// What a model's makers wrote down: the configs of Transformers and timm, and the metadata of some
// exporters.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/jobs/normalization/evidence.h"
#include "core/samples/images/framing.h"
#include "core/samples/model_config.h"

namespace quantscope::jobs {
namespace {

using Json = nlohmann::json;
using Numbers = std::vector<double>;

constexpr const char* kTransformersConfig = "preprocessor_config.json";
constexpr const char* kTimmConfig = "config.json";
constexpr const char* kTimmKey = "pretrained_cfg";
constexpr const char* kMetadata = "the model's metadata";

InputError malformed(const std::string& path, std::string_view cause) {
  return {path, cause, "Correct it, or say how the images are prepared with --normalize"};
}

/// Many files are called config.json, so one that cannot be read is no error.
bool is_timm_config(const std::string& path, const Files& files) {
  try {
    return read_config(*files.open(path), path).find(kTimmKey) != std::string::npos;
  } catch (const InputError&) {
    return false;
  }
}

/// Gives the settings of the model's config, less those that are null, to the reader for its kind.
template <typename Evidence>
std::optional<Evidence> from_config(const Model& model, const Files& files,
                                    std::optional<Evidence> (*of_transformers)(const Json&),
                                    std::optional<Evidence> (*of_timm)(const Json&)) {
  const std::string path = preprocessor_config_of(model.path, files).value_or("");
  if (path.empty()) return std::nullopt;
  const std::string text = read_config(*files.open(path), path);
  const bool is_timm = file_name(path) == kTimmConfig;
  try {
    Json config = Json::parse(limited_json(text, path, kMostConfigValues));
    if (is_timm) config = config.value(kTimmKey, Json::object());
    std::erase_if(config.get_ref<Json::object_t&>(),
                  [](auto& each) { return each.second.is_null(); });
    std::optional<Evidence> found = is_timm ? of_timm(config) : of_transformers(config);
    if (found) found->source = file_name(path);
    return found;
  } catch (const Json::exception& error) {
    throw malformed(path, std::string("it is not an image processor's config: ") + error.what());
  }
}

/// With keys and values in lower case.
ByName<std::string> metadata_of(const Model& model) {
  ByName<std::string> entries;
  for (const auto& [key, value] : model.metadata) entries[lower_case(key)] = lower_case(value);
  return entries;
}

bool is_usable(const ImageNormalization& found) {
  const auto fits = [](const Numbers& values) { return values.size() == 1 || values.size() == 3; };
  return fits(found.mean) && fits(found.std) && std::ranges::min(found.std) > 0;
}

Numbers numbers_in(const Json& value) {
  return value.is_array() ? value.get<Numbers>() : Numbers{value.get<double>()};
}

/// Transformers computes (pixel · rescale_factor − image_mean) / image_std. Nothing for the config
/// of another kind of input, such as audio.
std::optional<NormalizationEvidence> normalization_of_transformers(const Json& config) {
  if (!config.contains("image_mean") && !config.contains("do_rescale")) return std::nullopt;
  NormalizationEvidence found;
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
  return found;
}

std::optional<NormalizationEvidence> normalization_of_timm(const Json& config) {
  if (!config.contains("mean") || !config.contains("std")) return std::nullopt;
  ImageNormalization how{.mean = numbers_in(config["mean"]), .std = numbers_in(config["std"])};
  for (Numbers* values : {&how.mean, &how.std}) {
    for (double& value : *values) value *= 255;
  }
  return NormalizationEvidence{std::move(how)};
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

std::optional<NormalizationEvidence> normalization_in_metadata(const Model& model) {
  ByName<std::string> entries = metadata_of(model);
  NormalizationEvidence found{.source = kMetadata};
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

/// 0 unless it is a usable number of pixels.
int64_t side_in(const Json& value) {
  constexpr double kLongestSide = 1 << 14;
  const double side = value.is_number() ? value.get<double>() : 0;
  return side >= 1 && side <= kLongestSide ? static_cast<int64_t>(side) : 0;
}

/// A `size` or `crop_size` of Transformers.
struct ConfigSize {
  int64_t height = 0;
  int64_t width = 0;
  bool is_shorter_side = false;

  bool is_known() const { return height > 0 && width > 0; }
};

ConfigSize size_in(const Json& config, const char* key, bool number_is_shorter_side) {
  const Json value = config.value(key, Json());
  if (!value.is_object()) return {side_in(value), side_in(value), number_is_shorter_side};
  const auto side = [&](const char* name) { return side_in(value.value(name, Json())); };
  if (const int64_t shorter = side("shortest_edge")) return {shorter, shorter, true};
  return {side("height"), side("width")};
}

/// The option of --preprocess for a crop that keeps `kept` of `resized` pixels.
std::string share_option(double kept, double resized, FramingEvidence& found) {
  if (!(kept >= resized / 10 && kept <= resized)) {
    found.unsupported.push_back(std::format("a crop of {:.3g}%", 100 * kept / resized));
    return ":1";
  }
  if (kept / resized == Framing().kept / Framing().resized) return "";
  return resized == 1 ? std::format(":{}", kept) : std::format(":{}/{}", kept, resized);
}

/// `name` is that of a filter of Pillow.
std::string filter_option(const std::string& name, FramingEvidence& found) {
  if (!is_one_of(name, {"bilinear", "bicubic"})) found.unsupported.push_back(name + " resampling");
  return is_one_of(name, {"bicubic", "lanczos"}) ? ":bicubic" : ":pillow";
}

std::string pillow_filter_name(const Json& number) {
  for (size_t i = 0; const char* name : {"nearest", "lanczos", "bilinear", "bicubic", "box"}) {
    if (number == i++) return name;
  }
  return "another";
}

std::optional<FramingEvidence> framing_of_transformers(const Json& config) {
  constexpr int64_t kConvNextStretchesFrom = 384;
  if (!config.contains("image_mean") && !config.contains("do_rescale") && !config.contains("size"))
    return std::nullopt;
  const std::string type =
      lower_case(config.value("image_processor_type", config.value("feature_extractor_type", "")));
  const bool crops = config.value("do_center_crop", config.contains("crop_size"));
  const bool resizes = config.value("do_resize", true);
  if (!crops && !resizes) return std::nullopt;
  // In older configs a size is one number, whose meaning depends on the processor.
  const bool is_square =
      type.starts_with("deit") || type.starts_with("beit") || type.starts_with("efficientnet");
  const ConfigSize size =
      size_in(config, "size", (crops && !is_square) || config.contains("max_size"));
  const ConfigSize crop = size_in(config, "crop_size", false);
  const ConfigSize& result = crops && crop.is_known() ? crop : size;

  FramingEvidence found{.height = result.height, .width = result.width};
  const std::string filter =
      filter_option(pillow_filter_name(config.value("resample", Json(2))), found);
  found.preprocess = "crop" + filter + ":floor";
  if (config.value("do_pad", false)) found.unsupported.emplace_back("padding");
  if (config.contains("crop_pct") || type.starts_with("convnext")) {
    found.preprocess =
        !crops && size.height >= kConvNextStretchesFrom
            ? "stretch" + filter
            : found.preprocess + share_option(config.value("crop_pct", 0.875), 1, found);
  } else if (!crops) {
    found.preprocess = "stretch" + filter;
    if (config.contains("size") && (size.is_shorter_side || !size.is_known())) {
      found.unsupported.emplace_back("a resize that keeps the proportions");
      found.height = found.width = 0;
    }
  } else if (!resizes) {
    found.unsupported.emplace_back("a crop without a resize");
  } else if (size.is_known() && crop.is_known() && !type.starts_with("levit")) {
    // LeViT's processor adds the usual margin to its size by itself.
    found.preprocess +=
        share_option(static_cast<double>(crop.height), static_cast<double>(size.height), found) +
        (size.is_shorter_side ? "" : ":squash");
  }
  return found;
}

std::optional<FramingEvidence> framing_of_timm(const Json& config) {
  if (!config.contains("input_size") && !config.contains("crop_pct")) return std::nullopt;
  FramingEvidence found;
  if (const Json size = config.value("input_size", Json()); size.is_array() && size.size() == 3)
    found = {.height = side_in(size[1]), .width = side_in(size[2])};
  found.preprocess = "crop" + filter_option(config.value("interpolation", "bicubic"), found);
  found.preprocess += share_option(config.value("crop_pct", 0.875), 1, found);
  const std::string mode = config.value("crop_mode", "center");
  if (mode == "squash") {
    found.preprocess += ":squash";
  } else if (mode != "center") {
    found.unsupported.push_back("the crop mode '" + mode + "'");
  }
  return found;
}

std::optional<FramingEvidence> framing_in_metadata(const Model& model) {
  ByName<std::string> entries = metadata_of(model);
  if (entries["author"] != "ultralytics") return std::nullopt;
  FramingEvidence found{entries["task"] == "classify" ? "crop:1" : "letterbox", kMetadata};
  if (const Numbers size = numbers_in_text(entries["imgsz"]); size.size() == 2) {
    found.height = side_in(size[0]);
    found.width = side_in(size[1]);
  }
  return found;
}

}  // namespace

std::optional<std::string> preprocessor_config_of(const std::string& model, const Files& files) {
  if (auto path = file_beside(files, model, kTransformersConfig)) return path;
  if (auto path = file_beside(files, model, kTimmConfig); path && is_timm_config(*path, files))
    return path;
  return std::nullopt;
}

std::optional<NormalizationEvidence> declared_normalization(const Model& model,
                                                            const Files& files) {
  auto found = from_config(model, files, normalization_of_transformers, normalization_of_timm);
  if (found && !is_usable(found->normalization)) {
    throw malformed(preprocessor_config_of(model.path, files).value_or(found->source),
                    "the mean and the deviation are not one number or three, with deviations "
                    "above 0");
  }
  return found ? found : normalization_in_metadata(model);
}

std::optional<FramingEvidence> declared_framing(const Model& model, const Files& files) {
  auto found = from_config(model, files, framing_of_transformers, framing_of_timm);
  return found ? found : framing_in_metadata(model);
}

}  // namespace quantscope::jobs
