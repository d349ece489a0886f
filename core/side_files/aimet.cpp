// Until 2.0.0, codes are unsigned and value = (code + offset) · scale. From then on an entry
// mirrors ONNX's QuantizeLinear. Each reader gives nothing for floats.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/limits.h"
#include "core/side_files/formats.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::side_files {
namespace {

using nlohmann::json;
using Numbers = std::vector<double>;

/// One number, or all of a list that may be nested.
Numbers numbers_in(const json& value) {
  if (!value.is_array()) return {value.get<double>()};
  Numbers all;
  for (const json& each : value) std::ranges::copy(numbers_in(each), std::back_inserter(all));
  return all;
}

double for_channel(const Numbers& numbers, size_t channel) {
  return numbers[numbers.size() == 1 ? 0 : channel];
}

/// Codes of any width. Those that no type of ONNX's has exactly lie within a wider one.
struct Codes {
  bool is_signed = false;
  int64_t bits = 0;
  bool may_pack = false;  ///< only a weight's codes are ever packed
};

std::optional<Encoding> encoding_of(Codes codes, const Numbers& scales,
                                    const Numbers& zero_points) {
  if (scales.empty() || (zero_points.size() != 1 && zero_points.size() != scales.size()) ||
      codes.bits < 1)
    return std::nullopt;
  const ElementType packed = codes.is_signed ? ElementType::int4 : ElementType::uint4;
  Encoding all{.type = codes.bits == 4 && codes.may_pack
                           ? packed
                           : integer_type(codes.is_signed, codes.bits)};
  int shift = 0;
  if (codes.bits < bits_of(all.type) && bits_of(all.type) <= 16) {
    const int spare = (1 << bits_of(all.type)) - (1 << codes.bits);
    const bool is_symmetric =
        std::ranges::count(zero_points, 1 << (codes.bits - 1)) == std::ssize(zero_points);
    // Symmetric codes stay in the middle of their type.
    all.spare.below = codes.is_signed || is_symmetric ? spare / 2 : 0;
    all.spare.above = spare - all.spare.below;
    if (!codes.is_signed) shift = all.spare.below;
  }
  for (size_t i = 0; i < scales.size(); ++i) {
    const std::optional<Encoding> own =
        usable_encoding(all.type, scales[i], for_channel(zero_points, i) + shift);
    if (!own) return std::nullopt;
    all.scales.push_back(own->scales[0]);
    all.zero_points.push_back(own->zero_points[0]);
  }
  return all;
}

/// In LPBQ, a block's scale is a whole multiple of its channel's.
Numbers block_scales(const json& multiples, const json& by_channel, bool has_channels_first) {
  Numbers scales = numbers_in(multiples);
  const Numbers channels = numbers_in(by_channel);
  if (channels.empty() || scales.size() % channels.size() != 0) return {};
  for (size_t i = 0; i < scales.size(); ++i)
    scales[i] *=
        channels[has_channels_first ? i / (scales.size() / channels.size()) : i % channels.size()];
  return scales;
}

bool stays_float(const json& entry) { return lower_case(entry.value("dtype", "int")) == "float"; }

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
  return encoding_of({false, channels.front().at("bitwidth").get<int64_t>(), is_parameter}, scales,
                     zero_points);
}

std::optional<Encoding> from_version_1(const json& entry, bool is_parameter) {
  const std::string kind = entry.value("enc_type", "PER_TENSOR");
  if (stays_float(entry)) return std::nullopt;
  const Numbers shifts = numbers_in(entry.value("zero_point_shift", json(0)));
  if (std::ranges::any_of(shifts, [](double shift) { return shift != 0; })) return std::nullopt;
  Numbers zero_points = numbers_in(entry.at("offset"));
  for (double& offset : zero_points) offset = -offset;
  std::optional<Encoding> encoding =
      kind == "LPBQ"
          ? encoding_of({true, entry.at("compressed_bw").get<int64_t>(), true},
                        block_scales(entry.at("per_block_int_scale"), entry.at("scale"), true), {0})
          : encoding_of({false, entry.at("bw").get<int64_t>(), is_parameter},
                        numbers_in(entry.at("scale")), zero_points);
  if (encoding && (kind == "LPBQ" || kind == "PER_BLOCK"))
    encoding->block_size = entry.at("block_size").get<int64_t>();
  return encoding;
}

/// From 2.1.0 on, a scale may itself be quantized.
Numbers scales_in(const json& scale) {
  if (!scale.is_object()) return numbers_in(scale);
  Numbers codes = numbers_in(scale.at("x"));
  const Numbers step = scales_in(scale.at("x_scale"));
  const Numbers zero_point = numbers_in(scale.value("x_zero_point", json(0)));
  if (step.size() > 1 && zero_point == Numbers{0})
    return block_scales(scale.at("x"), step, scale.value("axis", 1) == 0);
  if (step.size() != 1 || zero_point.size() != 1) return {};
  for (double& code : codes) code = (code - zero_point[0]) * step[0];
  return codes;
}

std::optional<Encoding> from_version_2(const json& entry) {
  const auto type = entry.at("output_dtype").get<std::string>();
  const bool is_signed = type.starts_with("int");
  if ((!is_signed && !type.starts_with("uint")) ||
      !(entry.contains("y_scale") || entry.contains("per_block_int_scale")))
    return std::nullopt;
  const std::optional<int64_t> bits = parse_integer(type.substr(is_signed ? 3 : 4));
  const json zero_point = entry.value("y_zero_point", json());
  const int axis = entry.value("axis", 1);
  const Numbers scales = entry.contains("y_scale")
                             ? scales_in(entry["y_scale"])
                             : block_scales(entry["per_block_int_scale"],
                                            entry.at("per_channel_float_scale"), axis != 0);
  std::optional<Encoding> encoding;
  if (bits)
    encoding = encoding_of({is_signed, *bits, scales.size() > 1}, scales,
                           zero_point.is_null() ? Numbers{0} : numbers_in(zero_point));
  if (encoding && !encoding->per_tensor()) {
    encoding->axis = axis;
    encoding->block_size = entry.value("block_size", 0);
  }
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

/// Version 1.0.0 lists a weight's blocks by output channel, with one scale for a whole kernel.
std::optional<Encoding> with_channels_first(Encoding encoding) {
  if (!encoding.is_uniform()) return std::nullopt;
  if (encoding.block_size == 0) return encoding;
  const Shape counts = encoding.block_counts;
  const std::optional<size_t> axis = resolve_axis(encoding.axis, counts.size());
  if (counts.size() < 2 || !axis || *axis > 1) return std::nullopt;
  const size_t kernel = element_count(std::span(counts).subspan(2));
  for (std::vector<float>* numbers : {&encoding.scales, &encoding.zero_points}) {
    std::vector<float> by_kernel;
    for (size_t i = 0; i < numbers->size(); ++i) {
      if (i % kernel == 0) by_kernel.push_back((*numbers)[i]);
      if ((*numbers)[i] != by_kernel.back()) return std::nullopt;
    }
    const Tensor matrix = Tensor::of({counts[0], counts[1]}, by_kernel);
    *numbers = to_vector<float>(*axis == 0 ? transpose(matrix, Shape{1, 0}) : matrix);
  }
  return encoding;
}

json to_version_1(const std::string& name, const Encoding& encoding) {
  const Range codes = encoding.codes();
  const int bits = std::bit_width(static_cast<uint64_t>(codes.max - codes.min));
  const int64_t count = int64_t{1} << bits;
  std::vector<int64_t> offsets;
  for (const float zero_point : encoding.zero_points)
    offsets.push_back(std::llround(codes.max - zero_point) + 1 - count);
  json entry = {{"name", name},
                {"enc_type", encoding.block_size > 0 ? "PER_BLOCK"
                             : encoding.per_tensor() ? "PER_TENSOR"
                                                     : "PER_CHANNEL"},
                {"dtype", "INT"},
                {"bw", bits},
                {"is_sym", std::ranges::count(offsets, -count / 2) == std::ssize(offsets)},
                {"scale", encoding.scales},
                {"offset", offsets}};
  if (encoding.block_size > 0) entry["block_size"] = encoding.block_size;
  return entry;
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
    // Like AIMET, it leaves out the biases, which follow from the other scales.
    if (entry.encoding.value().type == ElementType::int32) continue;
    const std::optional<Encoding> encoding = with_channels_first(entry.encoding.value());
    if (!encoding) {
      file.warnings.push_back("The encodings leave out '" + entry.name +
                              "', whose scales or codes AIMET cannot describe.");
      continue;
    }
    root[entry.is_parameter ? "param_encodings" : "activation_encodings"].push_back(
        to_version_1(entry.name, *encoding));
  }
  file.text = root.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
  return file;
}

}  // namespace quantscope::side_files
