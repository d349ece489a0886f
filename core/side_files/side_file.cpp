#include "core/side_files/side_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/text.h"
#include "core/side_files/formats.h"
#include "core/side_files/quant_info.h"

namespace quantscope::side_files {
namespace {

SideEntries entries_in(const QuantInfo& info) {
  SideEntries entries;
  for (const QuantInfo::Positions* section : {&info.parameters, &info.outputs}) {
    for (const auto& [name, encodings] : *section) {
      if (!encodings.empty())
        entries.push_back({name, encodings.front(), section == &info.parameters});
    }
  }
  return entries;
}

std::optional<SideFormat> format_of(std::string_view text) {
  const auto holds = [&](const char* mark) { return text.find(mark) != std::string_view::npos; };
  if (trim(text).starts_with("TRT-")) return SideFormat::tensorrt;
  if (!trim(text).starts_with('{')) {
    return holds("layer_name") ? std::optional(SideFormat::tidl) : std::nullopt;
  }
  if (holds("encodings\"")) return SideFormat::aimet;
  return holds("\"param\"") ? std::optional(SideFormat::quant_info) : std::nullopt;
}

}  // namespace

SideFormat side_format_for(const std::string& path) {
  const std::string name = lower_case(file_name(path));
  if (name.ends_with(".prototxt")) return SideFormat::tidl;
  if (name.ends_with(".encodings") || name.ends_with(".encodings.json")) return SideFormat::aimet;
  if (name.ends_with(".cache") || name.ends_with(".table")) return SideFormat::tensorrt;
  if (name.ends_with("quant_info.json")) return SideFormat::quant_info;
  throw InputError(path, "its name shows no format of encodings",
                   "End it in .prototxt (TIDL), .encodings (AIMET), .cache (TensorRT) or "
                   "quant_info.json (Vitis AI)");
}

bool holds_encodings(const File& file, const std::string& path) {
  return format_of(read_text(file, path)).has_value();
}

SideEntries read_side_file(const File& file, const std::string& path) {
  const std::string text = read_text(file, path);
  const std::optional<SideFormat> format = format_of(text);
  if (format == SideFormat::tidl) return read_tidl(text, path);
  if (format == SideFormat::aimet) return read_aimet(text, path);
  if (format == SideFormat::tensorrt) return read_tensorrt(text, path);
  if (format == SideFormat::quant_info) return entries_in(read_quant_info(file, path));
  throw InputError(
      path, "it holds no encodings in a known format",
      "Give TIDL's quantParams prototxt, AIMET's encodings, a TensorRT cache or a quant_info.json");
}

SideText write_side_file(const EncodedModel& model, SideFormat format) {
  // In the order of the enum.
  constexpr std::array kWriters = {write_tidl, write_aimet, write_tensorrt, write_quant_info};
  return kWriters.at(static_cast<size_t>(format))(model);
}

SideEntries entries_of(const EncodedModel& model) {
  const Graph& graph = model.model.graph;
  SideEntries entries;
  for (std::string& name : tensors_in_order(graph)) {
    const auto encoding = model.encodings.tensors.find(name);
    if (encoding == model.encodings.tensors.end()) continue;
    const bool is_parameter = graph.constant(name) != nullptr;
    if (is_parameter && name.ends_with(kCodesSuffix))
      name.resize(name.size() - kCodesSuffix.size());
    entries.push_back({name, encoding->second, is_parameter, true});
    if (is_parameter && encoding->second.block_size > 0)
      entries.back().encoding.value().block_counts =
          encoding->second.scale_shape(graph.constant(encoding->first)->shape());
  }
  return entries;
}

std::string json_problem(const std::exception& error) {
  // "[json.exception.parse_error.101] parse error at line 3, column 1: ...; last read: ..."
  std::string_view text = error.what();
  text.remove_prefix(text.find(' ') + 1);
  return std::string(text.substr(0, text.find(';')));
}

std::optional<Encoding> usable_encoding(ElementType type, double scale, double zero_point) {
  using Limits = std::numeric_limits<float>;
  if (!(scale >= Limits::min() && scale <= Limits::max() &&
        std::abs(zero_point) <= Limits::max())) {
    return std::nullopt;
  }
  // Adding 0 turns the -0 of a negated offset into 0.
  return Encoding{type, {static_cast<float>(scale)}, {static_cast<float>(zero_point) + 0.0F}};
}

}  // namespace quantscope::side_files
