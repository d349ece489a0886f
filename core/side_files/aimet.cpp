// Until 2.0.0, codes are unsigned and value = (code + offset) · scale. From then on an entry
// mirrors ONNX's QuantizeLinear. Each reader gives nothing for floats, or for blocks.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/limits.h"
#include "core/side_files/formats.h"
#include "core/targets/scales.h"

namespace quantscope::side_files {
namespace {

using nlohmann::json;
using Numbers = std::vector<double>;

/// One number, or a list of them. Empty for a list of lists.
Numbers numbers_in(const json& value) {
  if (!value.is_array()) return {value.get<double>()};
  return value.empty() || value.front().is_array() ? Numbers() : value.get<Numbers>();
}

double for_channel(const Numbers& numbers, size_t channel) {
  return numbers[numbers.size() == 1 ? 0 : channel];
}

std::optional<Encoding> encoding_of(ElementType type, const Numbers& scales,
                                    const Numbers& zero_points) {
  if (scales.empty() || (zero_points.size() != 1 && zero_points.size() != scales.size()))
    return std::nullopt;
  Encoding all{.type = type};
  for (size_t i = 0; i < scales.size(); ++i) {
    const std::optional<Encoding> own =
        usable_encoding(type, scales[i], for_channel(zero_points, i));
    if (!own) return std::nullopt;
    all.scales.push_back(own->scales[0]);
    all.zero_points.push_back(own->zero_points[0]);
  }
  return all;
}

bool stays_float(const json& entry) { return lower_case(entry.value("dtype", "int")) == "float"; }

/// Only a weight's codes are ever packed.
ElementType type_of(bool is_signed, int64_t bits, bool may_pack) {
  if (bits == 4 && may_pack) return is_signed ? ElementType::int4 : ElementType::uint4;
  return integer_type(is_signed, bits);
}

std::optional<Encoding> from_version_0(const json& given, bool is_parameter) {
  const json channels = given.is_array() ? given : json::array({given});
  if (channels.empty() || stays_float(channels.front())) return std::nullopt;
  Numbers scales;
  Numbers zero_points;
  for (const json& entry : channels) {
    const auto offset = entry.at("offset").get<double>();
    // Early files for TensorFlow have an offset of the other sign, which a negative minimum
    // reveals.
    zero_points.push_back(offset > 0 && entry.value("min", 0.0) < 0 ? offset : -offset);
    scales.push_back(entry.at("scale").get<double>());
  }
  return encoding_of(type_of(false, channels.front().at("bitwidth").get<int64_t>(), is_parameter),
                     scales, zero_points);
}

std::optional<Encoding> from_version_1(const json& entry, bool is_parameter) {
  const std::string kind = entry.value("enc_type", "PER_TENSOR");
  if (stays_float(entry) || (kind != "PER_TENSOR" && kind != "PER_CHANNEL")) return std::nullopt;
  const Numbers shifts = numbers_in(entry.value("zero_point_shift", json(0)));
  if (std::ranges::any_of(shifts, [](double shift) { return shift != 0; })) return std::nullopt;
  Numbers zero_points = numbers_in(entry.at("offset"));
  for (double& offset : zero_points) offset = -offset;
  return encoding_of(type_of(false, entry.at("bw").get<int64_t>(), is_parameter),
                     numbers_in(entry.at("scale")), zero_points);
}

/// From 2.1.0 on, a scale may itself be quantized.
Numbers scales_in(const json& scale) {
  if (!scale.is_object()) return numbers_in(scale);
  Numbers codes = numbers_in(scale.at("x"));
  const Numbers step = scales_in(scale.at("x_scale"));
  const Numbers zero_point = numbers_in(scale.value("x_zero_point", json(0)));
  if (step.size() != 1 || zero_point.size() != 1) return {};
  for (double& code : codes) code = (code - zero_point[0]) * step[0];
  return codes;
}

std::optional<Encoding> from_version_2(const json& entry) {
  const auto type = entry.at("output_dtype").get<std::string>();
  const bool is_signed = type.starts_with("int");
  if ((!is_signed && !type.starts_with("uint")) || !entry.contains("y_scale") ||
      entry.contains("block_size"))
    return std::nullopt;
  const std::optional<int64_t> bits = parse_integer(type.substr(is_signed ? 3 : 4));
  const json zero_point = entry.value("y_zero_point", json());
  const Numbers scales = scales_in(entry["y_scale"]);
  std::optional<Encoding> encoding;
  if (bits)
    encoding = encoding_of(type_of(is_signed, *bits, scales.size() > 1), scales,
                           zero_point.is_null() ? Numbers{0} : numbers_in(zero_point));
  if (encoding && !encoding->per_tensor()) encoding->axis = entry.value("axis", 1);
  return encoding;
}

void add_section(const json& section, bool is_parameter, SideEntries& entries) {
  if (section.is_object()) {
    for (const auto& [name, channels] : section.get_ref<const json::object_t&>()) {
      entries.push_back({name, from_version_0(channels, is_parameter), is_parameter});
    }
    return;
  }
  for (const json& entry : section) {
    entries.push_back({entry.at("name").get<std::string>(),
                       entry.contains("output_dtype") ? from_version_2(entry)
                                                      : from_version_1(entry, is_parameter),
                       is_parameter, entry.contains("axis")});
  }
}

}  // namespace

SideEntries read_aimet(const std::string& text, const std::string& path) {
  try {
    const json root = json::parse(limited_json(text, path));
    SideEntries entries;
    add_section(root.at(root.contains("encodings") ? "encodings" : "activation_encodings"), false,
                entries);
    if (root.contains("param_encodings")) add_section(root["param_encodings"], true, entries);
    return entries;
  } catch (const json::exception& error) {
    throw InputError(path,
                     "it is damaged, or holds no AIMET encodings of versions 0.4 to 2.1 (" +
                         json_problem(error) + ")",
                     "Give the .encodings file that AIMET exported");
  }
}

SideText write_aimet(const EncodedModel& model) {
  json root = {{"version", "1.0.0"},
               {"activation_encodings", json::array()},
               {"param_encodings", json::array()}};
  SideText file;
  for (const SideEntry& entry : entries_of(model)) {
    const Encoding& encoding = entry.encoding.value();
    // Like AIMET, it leaves out the biases, which follow from the other scales.
    if (encoding.type == ElementType::int32) continue;
    if (encoding.block_size > 0) {
      file.warnings.push_back("The encodings leave out '" + entry.name +
                              "', which has scales for blocks.");
      continue;
    }
    std::vector<int64_t> offsets;
    for (const float zero_point : encoding.zero_points)
      offsets.push_back(std::llround(lowest_of(encoding.type) - zero_point));
    const int bits = bits_of(encoding.type);
    root[entry.is_parameter ? "param_encodings" : "activation_encodings"].push_back(
        {{"name", entry.name},
         {"enc_type", encoding.per_tensor() ? "PER_TENSOR" : "PER_CHANNEL"},
         {"dtype", "INT"},
         {"bw", bits},
         {"is_sym",
          std::ranges::count(offsets, -(int64_t{1} << (bits - 1))) == std::ssize(offsets)},
         {"scale", encoding.scales},
         {"offset", offsets}});
  }
  file.text = root.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
  return file;
}

}  // namespace quantscope::side_files
