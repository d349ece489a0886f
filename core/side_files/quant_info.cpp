#include "core/side_files/quant_info.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/side_files/formats.h"
#include "core/targets/scales.h"

namespace quantscope::side_files {
namespace {

using nlohmann::json;

/// Beyond it, a scale is no normal float. The quantizer gives a tensor of zeros 127.
constexpr int kLargestPosition = 126;

/// From [bits, position].
std::optional<Encoding> encoding_of_pair(const json& pair) {
  if (pair.is_null() || pair.at(1).is_null()) return std::nullopt;
  const auto bits = pair.at(0).get<double>();
  const auto position = pair.at(1).get<double>();
  if (std::abs(position) > kLargestPosition) return std::nullopt;
  using enum ElementType;
  return fix_encoding(static_cast<int>(position), bits <= 8 ? int8 : (bits <= 16 ? int16 : int32));
}

QuantInfo::Positions positions_in(const json& root, const char* section) {
  QuantInfo::Positions positions;
  if (!root.contains(section)) return positions;
  for (const auto& [name, entry] : root.at(section).get_ref<const json::object_t&>()) {
    auto& encodings = positions[name];
    if (entry.is_array() && !entry.empty() && entry.front().is_number()) {
      encodings.push_back(encoding_of_pair(entry));  // as before version 3.5
    } else {
      for (const json& pair : entry) encodings.push_back(encoding_of_pair(pair));
    }
  }
  return positions;
}

}  // namespace

QuantInfo read_quant_info(const File& file, std::string_view name) {
  QuantInfo info;
  try {
    const json root = json::parse(limited_json(read_text(file, name), name));
    info = {positions_in(root, "param"), positions_in(root, "output"), positions_in(root, "input")};
  } catch (const json::exception&) {
    info = {};
  }
  if (info.parameters.empty() && info.outputs.empty()) {
    throw InputError(name, "it is damaged, or holds no fix positions",
                     "Give the quant_info.json that the quantizer wrote");
  }
  return info;
}

SideText write_quant_info(const EncodedModel& model) {
  using Json = nlohmann::ordered_json;
  Json root = {{"param", Json::object()}, {"output", Json::object()}, {"input", Json::object()}};
  size_t widened = 0;
  for (const SideEntry& entry : entries_of(model)) {
    const Encoding& given = entry.encoding.value();
    // A bias at its accumulator's scale has no position of its own.
    if (given.type == ElementType::int32) continue;
    const ElementType type = integer_type(true, bits_of(given.type));
    const bool fits = targets::is_equivalent(
        given, fix_encoding(targets::position_of(targets::scale_of(given)), type));
    const Encoding encoding =
        fits ? given : targets::covering(targets::bounds_of(given), {type, true, true});
    widened += fits ? 0 : 1;
    root[entry.is_parameter ? "param" : "output"][entry.name] = Json::array(
        {Json::array({bits_of(type), targets::position_of(targets::scale_of(encoding))})});
  }
  SideText file{root.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"};
  if (widened > 0) {
    file.warnings.push_back(
        "A quant_info.json has fix positions alone, so it only spans the ranges of " +
        counted(widened, "tensor") + ". With --target dpu it holds them all.");
  }
  return file;
}

Encoding fix_encoding(int position, ElementType type) {
  return {type, {std::ldexp(1.0F, -position)}, {0}};
}

std::optional<int> fix_position(const Tensor& codes, const Tensor& floats) {
  const std::span<const int8_t> q = codes.values<int8_t>();
  const std::span<const float> x = floats.values<float>();
  // The largest code that did not saturate gives the position, and the others confirm it.
  const auto weight = [&](size_t i) { return std::abs(q[i]) < INT8_MAX ? std::abs(q[i]) + 1 : 1; };
  std::optional<size_t> best;
  for (size_t i = 0; i < q.size(); ++i) {
    if (q[i] != 0 && (!best || weight(i) > weight(*best))) best = i;
  }
  if (!best) return std::nullopt;
  const double position = std::round(std::log2(q[*best] / double{x[*best]}));
  if (!(std::abs(position) <= kLargestPosition)) return std::nullopt;
  const double factor = std::exp2(position);
  for (size_t i = 0; i < q.size(); ++i) {
    const double code = std::clamp<double>(x[i] * factor, INT8_MIN, INT8_MAX);
    if (!(std::abs(code - q[i]) <= 1)) return std::nullopt;
  }
  return static_cast<int>(position);
}

}  // namespace quantscope::side_files
