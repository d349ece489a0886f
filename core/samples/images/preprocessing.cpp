#include "core/samples/images/preprocessing.h"

#include <algorithm>
#include <array>

#include "core/base/strings.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/images/normalization.h"

namespace quantscope::inline samples {
namespace {

using Setting = PreprocessingFlags::Setting;

constexpr auto kSides = std::to_array<std::string_view>({"reference", "candidate"});

/// Calls `visit(flag, text)` for every use of a preprocessing flag.
template <typename Visit>
void for_each_use(const DataOptions& options, Visit visit) {
  for (const std::string& text : options.preprocess) visit("--preprocess", text);
  for (const std::string& text : options.normalize) visit("--normalize", text);
  for (const std::string& text : options.mean) visit("--mean", text);
  for (const std::string& text : options.std) visit("--std", text);
  for (const std::string& text : options.color) visit("--color", text);
}

/// Takes "SIDE:" off the front of `text` and returns the side, if there is one.
std::string_view take_side_prefix(std::string_view& text) {
  const size_t colon = text.find(':');
  const std::string_view side = text.substr(0, colon);
  if (colon == std::string_view::npos || std::ranges::count(kSides, side) == 0) return {};
  text.remove_prefix(colon + 1);
  return side;
}

Setting parse_setting(std::string_view flag, std::string_view text, Inputs inputs) {
  Setting setting{.flag = flag, .as_written = std::string(flag) + " " + std::string(text)};
  setting.side = take_side_prefix(text);
  setting.input = take_input_prefix(inputs, text);
  if (const size_t equals = text.find('='); !setting.input && equals != std::string_view::npos) {
    throw no_such_input(setting.as_written, text.substr(0, equals), inputs);
  }
  setting.value = trim(text);
  return setting;
}

int specificity(const Setting& setting) {
  return (setting.input != nullptr ? 2 : 0) + (setting.side.empty() ? 0 : 1);
}

/// As opposed to what the model expects, which is an AIPP file's business.
bool describes_frames(const Setting& setting) {
  return setting.flag == "--preprocess" || (setting.flag == "--color" && !setting.side.empty());
}

/// --normalize stands for a --mean and a --std.
bool compete(std::string_view flag, std::string_view other) {
  const auto sets_levels = [](std::string_view each) {
    return each == "--mean" || each == "--std";
  };
  return flag == other || (flag == "--normalize" && sets_levels(other)) ||
         (other == "--normalize" && sets_levels(flag));
}

bool is_grey(const InputSpec& input) {
  const std::optional<ImageLayout> layout = image_layout(input);
  return layout && layout->channels == 1;
}

std::vector<double> parse_per_channel(const Setting& setting, const InputSpec& input) {
  std::vector<double> values;
  for (const std::string_view part : split(setting.value, ',')) {
    const std::optional<double> value = parse_number(part);
    if (!value) {
      throw InputError(setting.as_written, "'" + std::string(part) + "' is not a number",
                       "Give one number, or three with commas between them");
    }
    if (setting.flag == "--std" && *value <= 0) {
      throw InputError(setting.as_written, "pixels are divided by it", "Give numbers above 0");
    }
    values.push_back(*value);
  }
  if (values.size() != 1 && (values.size() != 3 || is_grey(input))) {
    throw InputError(setting.as_written,
                     counted(values.size(), "value") + " do not fit " + describe(input),
                     is_grey(input) ? "Give one value" : "Give one value or three");
  }
  return values;
}

ImageNormalization parse_normalization(const Setting& setting, const InputSpec& input,
                                       bool is_bgr) {
  const ImageNormalization* named = normalization_named(lower_case(setting.value));
  if (!named) {
    throw InputError(setting.as_written, "there is no such normalization",
                     "Use imagenet, unit, signed or none, or give --mean and --std");
  }
  ImageNormalization how = is_grey(input) ? named->for_grey() : *named;
  if (is_bgr) {
    std::ranges::reverse(how.mean);
    std::ranges::reverse(how.std);
  }
  return how;
}

bool parse_is_bgr(const Setting& setting) {
  const std::string order = lower_case(setting.value);
  if (order != "rgb" && order != "bgr") {
    throw InputError(setting.as_written, "no such channel order", "Use rgb or bgr");
  }
  return order == "bgr";
}

}  // namespace

PreprocessingFlags::PreprocessingFlags(const DataOptions& options, Inputs inputs,
                                       std::span<const InputSpec* const> image_inputs,
                                       std::vector<const InputSpec*> aipp_inputs)
    : aipp_inputs_(std::move(aipp_inputs)) {
  for_each_use(options, [&](std::string_view flag, std::string_view text) {
    settings_.push_back(parse_setting(flag, text, inputs));
  });
  for (const Setting& setting : settings_) require_effect(setting, image_inputs);
}

Preprocessing PreprocessingFlags::resolve(std::string_view side, const InputSpec& input) const {
  const auto given = [&](std::string_view flag) { return most_specific(flag, side, input); };
  Preprocessing result;
  if (const Setting* setting = given("--preprocess")) {
    result.framing = parse_framing(setting->value);
  }
  if (const Setting* setting = given("--color")) result.bgr = parse_is_bgr(*setting);
  const auto levels = [&](const Setting& setting,
                          std::vector<double> ImageNormalization::* member) {
    return setting.flag == "--normalize" ? parse_normalization(setting, input, result.bgr).*member
                                         : parse_per_channel(setting, input);
  };
  if (const Setting* setting = given("--mean"))
    result.mean = levels(*setting, &ImageNormalization::mean);
  if (const Setting* setting = given("--std"))
    result.std = levels(*setting, &ImageNormalization::std);
  return result;
}

const Setting* PreprocessingFlags::most_specific(std::string_view flag, std::string_view side,
                                                 const InputSpec& input) const {
  const bool through_aipp = side == "candidate" && std::ranges::count(aipp_inputs_, &input) > 0;
  const Setting* best = nullptr;
  for (const Setting& setting : settings_) {
    if (through_aipp && !describes_frames(setting)) continue;
    const bool applies = compete(setting.flag, flag) &&
                         (setting.side.empty() || setting.side == side) &&
                         (setting.input == nullptr || setting.input == &input);
    if (applies && (best == nullptr || specificity(setting) >= specificity(*best))) best = &setting;
  }
  return best;
}

void PreprocessingFlags::require_effect(const Setting& setting,
                                        std::span<const InputSpec* const> image_inputs) const {
  std::string why = setting.input != nullptr ? "input '" + setting.input->name + "' gets no images"
                                             : "the data holds no images";
  why += ", and only images are preprocessed";
  for (const InputSpec* input : image_inputs) {
    if (setting.input != nullptr && setting.input != input) continue;
    if (setting.flag == "--color" && is_grey(*input)) {
      why = describe(*input) + " takes grey images";
      continue;
    }
    for (const std::string_view side : kSides) {
      if (!setting.side.empty() && setting.side != side) continue;
      const Setting* winner = most_specific(setting.flag, side, *input);
      if (winner == &setting) return;
      why = (winner != nullptr ? winner->as_written : "--aipp") + " overrides it";
    }
  }
  throw InputError(
      setting.as_written, "has no effect: " + why,
      image_inputs.empty() ? "Leave it out, or give images with --data" : "Leave it out");
}

bool states_normalization(const DataOptions& options, Inputs inputs, const InputSpec& input) {
  bool is_stated = !options.aipp.empty();
  for_each_use(options, [&](std::string_view flag, std::string_view text) {
    if (!compete(flag, "--normalize")) return;
    const InputSpec* named = parse_setting(flag, text, inputs).input;
    is_stated |= named == nullptr || named == &input;
  });
  return is_stated;
}

bool differs_by_side(const DataOptions& options) {
  bool differs = !options.aipp.empty();
  for_each_use(options, [&](std::string_view /*flag*/, std::string_view text) {
    differs |= !take_side_prefix(text).empty();
  });
  return differs;
}

}  // namespace quantscope::inline samples
