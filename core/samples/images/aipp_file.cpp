#include "core/samples/images/aipp_file.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/text.h"
#include "core/io/text_message.h"

namespace quantscope::inline samples {
namespace {

constexpr std::string_view kGiveAippFile =
    "Give an AIPP file, with blocks of the form aipp_op { key : value ... }";
constexpr int kLargestSide = 8192;
constexpr int kLargestCoefficient = 32767;
constexpr double kLargestHalf = 65504;

/// In the order of `Aipp::Format`. The file may also give their numbers, from 1.
constexpr auto kAippFormats =
    std::to_array<std::string_view>({"YUV420SP_U8", "XRGB8888_U8", "RGB888_U8", "YUV400_U8"});

/// The keys of one block, each of which is taken once. What is left over is unknown.
class Block {
 public:
  Block(const TextField& block, std::string path) : path_(std::move(path)) {
    if (block.name != "aipp_op")
      throw error_at(block, "unexpected '" + block.name + "'", kGiveAippFile);
    for (const TextField& field : block.fields) {
      if (!field.fields.empty()) throw error_at(field, field.name + " is a block", kGiveAippFile);
      if (!values_.try_emplace(field.name, field).second)
        throw error_at(field, field.name + " is given twice", "Keep one of them");
    }
  }

  std::string text(const std::string& key) { return take(key).value_or(TextField()).value; }

  bool is_on(const std::string& key) {
    const std::optional<TextField> field = take(key);
    const std::string word = field ? lower_case(field->value) : "false";
    if (word == "true" || word == "t" || word == "1") return true;
    if (word == "false" || word == "f" || word == "0") return false;
    throw error_at(*field, key + " is '" + field->value + "'", "Write true or false");
  }

  int integer(const std::string& key, int lowest, int highest) {
    const std::optional<TextField> field = take(key);
    if (!field) return 0;
    const std::optional<int64_t> number = parse_integer(field->value);
    if (number && *number >= lowest && *number <= highest) return static_cast<int>(*number);
    throw error_at(*field, key + " is '" + field->value + "'",
                   std::format("Write a whole number from {} to {}", lowest, highest));
  }

  double real(const std::string& key, double otherwise) {
    const std::optional<TextField> field = take(key);
    if (!field) return otherwise;
    std::string_view digits = field->value;
    if (digits.ends_with('f')) digits.remove_suffix(1);
    const std::optional<double> number = parse_number(digits);
    if (number && std::abs(*number) <= kLargestHalf) return *number;
    throw error_at(*field, key + " is '" + field->value + "'", "Write a number that fits float16");
  }

  /// An integer of a step that may be off. It then counts as 0, and is listed if it is not.
  int integer_if(bool on, const std::string& key, int lowest, int highest) {
    const int value = integer(key, lowest, highest);
    if (!on && value != 0) idle_keys.push_back(key);
    return on ? value : 0;
  }

  size_t size_if(bool on, const std::string& key) { return integer_if(on, key, 0, kLargestSide); }

  void refuse_the_rest() const {
    if (values_.empty()) return;
    const auto& [key, value] = *values_.begin();
    throw error_at(value, "AIPP has no key '" + key + "'", "Check its spelling");
  }

  InputError error_at(const TextField& field, const std::string& cause,
                      std::string_view next) const {
    return {path_, std::format("line {}: {}", field.line, cause), next};
  }

  const std::string& path() const { return path_; }

  std::vector<std::string> idle_keys;

 private:
  std::optional<TextField> take(const std::string& key) {
    auto entry = values_.extract(key);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

  std::string path_;
  std::map<std::string, TextField> values_;
};

void refuse_what_is_not_emulated(Block& block) {
  const std::string mode = block.text("aipp_mode");
  if (mode == "dynamic") {
    throw InputError(block.path(), "dynamic AIPP gets its settings at run time",
                     "Write those settings into a file with aipp_mode : static");
  }
  if (mode != "static") {
    throw InputError(block.path(), mode.empty() ? "it has no aipp_mode" : "no aipp_mode " + mode,
                     "Write aipp_mode : static");
  }
  const auto refuse_if = [&](bool set, const std::string& key) {
    if (!set) return;
    throw InputError(block.path(), key + " cannot be emulated",
                     "Remove it, or compare with a dump from the device");
  };
  for (const char* key : {"resize", "single_line_mode"}) refuse_if(block.is_on(key), key);
  refuse_if(!block.text("input_edge_idx").empty(), "input_edge_idx");
  for (const char* key : {"resize_output_w", "resize_output_h", "raw_rgbir_to_f16_n"}) {
    block.size_if(false, key);
  }
  // Huawei's template lists dynamic AIPP's keys as well.
  block.integer_if(false, "max_src_image_size", 0, INT32_MAX);
  if (block.is_on("support_rotation")) block.idle_keys.emplace_back("support_rotation");
}

void read_format(Block& block, Aipp& aipp) {
  const std::string name = block.text("input_format");
  const auto position = std::ranges::find(kAippFormats, name) - kAippFormats.begin();
  const int64_t number = parse_integer(name).value_or(position + 1);
  if (number < 1 || number > std::ssize(kAippFormats)) {
    throw InputError(
        block.path(),
        name.empty() ? "it has no input_format" : "input_format " + name + " cannot be emulated",
        "Use YUV420SP_U8, XRGB8888_U8, RGB888_U8 or YUV400_U8");
  }
  aipp.format = static_cast<Aipp::Format>(number - 1);
  aipp.format_name = kAippFormats[number - 1];
  aipp.swap = block.is_on("rbuv_swap_switch");
  // It says at which end of a pixel the unused byte lies, and changes no colour.
  if (block.is_on("ax_swap_switch") && aipp.format != Aipp::Format::xrgb8888) {
    throw InputError(block.path(), "ax_swap_switch cannot be emulated for " + aipp.format_name,
                     "Turn it off: it is meant for pixels of four bytes");
  }
}

void read_geometry(Block& block, Aipp& aipp) {
  aipp.source = {block.size_if(true, "src_image_size_w"), block.size_if(true, "src_image_size_h")};
  const bool crops = block.is_on("crop");
  const Window window{block.size_if(crops, "load_start_pos_w"),
                      block.size_if(crops, "load_start_pos_h"),
                      {block.size_if(crops, "crop_size_w"), block.size_if(crops, "crop_size_h")}};
  if (crops) aipp.crop = window;
  const bool pads = block.is_on("padding");
  aipp.padding = {block.size_if(pads, "left_padding_size"),
                  block.size_if(pads, "right_padding_size"),
                  block.size_if(pads, "top_padding_size"),
                  block.size_if(pads, "bottom_padding_size"), block.real("padding_value", 0)};
  block.real("cpadding_value", 0);  // of the device's spare channels, which no model sees
}

void read_colour_conversion(Block& block, Aipp& aipp) {
  const bool on = block.is_on("csc_switch");
  const bool from_yuv = aipp.format == Aipp::Format::yuv420sp;
  Aipp::ColourConversion conversion;
  for (size_t row = 0; row < 3; ++row) {
    for (size_t column = 0; column < 3; ++column) {
      conversion.matrix[row][column] = block.integer_if(
          on, std::format("matrix_r{}c{}", row, column), -kLargestCoefficient, kLargestCoefficient);
    }
    conversion.input_bias[row] =
        block.integer_if(on && from_yuv, std::format("input_bias_{}", row), 0, UINT8_MAX);
    conversion.output_bias[row] =
        block.integer_if(on && !from_yuv, std::format("output_bias_{}", row), 0, UINT8_MAX);
  }
  if (on) aipp.conversion = conversion;
  if (aipp.format == Aipp::Format::yuv400 && (on || aipp.swap)) {
    throw InputError(block.path(), "YUV400_U8 has no colours to swap or convert",
                     "Turn csc_switch and rbuv_swap_switch off");
  }
}

void read_normalization(Block& block, Aipp& aipp) {
  for (size_t channel = 0; channel < 4; ++channel) {
    const double offset = block.integer(std::format("mean_chn_{}", channel), 0, UINT8_MAX) +
                          block.real(std::format("min_chn_{}", channel), 0);
    const double factor = block.real(std::format("var_reci_chn_{}", channel), 1);
    if (channel == aipp.offset.size()) break;  // no model sees the fourth
    aipp.offset[channel] = offset;
    aipp.factor[channel] = factor;
  }
}

Aipp aipp_of(Block& block) {
  refuse_what_is_not_emulated(block);
  Aipp aipp{.path = block.path(), .input_name = block.text("related_input_name")};
  aipp.input_rank = block.size_if(aipp.input_name.empty(), "related_input_rank");
  read_format(block, aipp);
  read_geometry(block, aipp);
  read_colour_conversion(block, aipp);
  read_normalization(block, aipp);
  block.refuse_the_rest();
  aipp.idle_keys = block.idle_keys;
  return aipp;
}

}  // namespace

std::vector<Aipp> read_aipp_file(const Files& files, const std::string& path) {
  const TextField file = parse_text_message(read_config(*files.open(path), path), path);
  if (file.fields.empty()) throw InputError(path, "it has no aipp_op block", kGiveAippFile);
  std::vector<Aipp> all;
  for (const TextField& field : file.fields) {
    Block block(field, path);
    all.push_back(aipp_of(block));
  }
  return all;
}

}  // namespace quantscope::inline samples
