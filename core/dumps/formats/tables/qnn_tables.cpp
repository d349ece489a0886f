#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/tables/tensor_table.h"
#include "core/dumps/paths.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

using nlohmann::json;

/// In the order of their numbers, which are the high byte of a `data_type`.
enum class Family : uint8_t { signed_int, unsigned_int, floating, signed_fixed, unsigned_fixed };
constexpr auto kFamilyNames =
    std::to_array<std::string_view>({"INT_", "UINT_", "FLOAT_", "SFIXED_POINT_", "UFIXED_POINT_"});

enum class TensorKind : uint8_t { input = 0, output = 1, constant = 4 };

ElementType element_type(size_t family_number, int64_t bits) {
  using enum ElementType;
  if (family_number >= kFamilyNames.size()) return undefined;
  const auto family = static_cast<Family>(family_number);
  if (family == Family::floating) return bits == 16 ? float16 : (bits == 32 ? float32 : float64);
  return integer_type(family == Family::signed_int || family == Family::signed_fixed, bits);
}

/// The low byte's hex digits spell the width in decimal: 0x0416 is unsigned fixed point of 16 bits.
ElementType type_from_code(uint32_t code) {
  return element_type(code >> 8, (code >> 4 & 0xF) * 10 + (code & 0xF));
}

ElementType type_from_name(std::string_view name) {
  for (size_t family = 0; family < kFamilyNames.size(); ++family) {
    const std::string prefix = "QNN_DATATYPE_" + std::string(kFamilyNames[family]);
    if (const std::optional<size_t> bits = number_after(prefix, name)) {
      return element_type(family, static_cast<int64_t>(*bits));
    }
  }
  return ElementType::undefined;
}

/// Relative to the model's order. Empty if the file does not tell.
std::string layout_of(const json& entry) {
  const std::string stored = entry.value("axis_format", "");
  if (stored == "NCHW" || stored == "NF" || stored == entry.value("src_axis_format", "")) {
    return stored == "NOT_YET_DEFINED" || stored.empty() ? "" : "ND";
  }
  return stored == "NHWC" || stored == "NDHWC" || stored == "NFC" ? "NHWC" : "";
}

DeclaredTensor declared(const std::string& name, const json& entry) {
  DeclaredTensor tensor{.name = name,
                        .type = type_from_code(entry.at("data_type").get<uint32_t>()),
                        .shape = entry.at("dims").get<Shape>(),
                        .layout = layout_of(entry)};
  const auto kind = entry.at("type").get<TensorKind>();
  if (kind == TensorKind::input) tensor.role = DumpRole::graph_input;
  if (kind == TensorKind::output) tensor.role = DumpRole::graph_output;
  // Any encoding but 0, which is one for the tensor, leaves garbage in `scale_offset`.
  const json params = entry.value("quant_params", json::object());
  if (is_integer(tensor.type) && params.value("encoding", int64_t{-1}) == 0) {
    const json& numbers = params.at("scale_offset");
    tensor.encoding = side_files::usable_encoding(tensor.type, numbers.at("scale").get<double>(),
                                                  -numbers.at("offset").get<double>());
  }
  return tensor;
}

/// The converter numbers tensors as they are computed. The provider does not.
bool ids_follow_nodes(const json& graph, const ByName<int64_t>& ids) {
  const auto precedes = [&](const json& input, const json& output) {
    const auto before = ids.find(input.get<std::string>());
    const auto after = ids.find(output.get<std::string>());
    return before == ids.end() || after == ids.end() || before->second < after->second;
  };
  if (!graph.contains("nodes")) return false;
  for (const json& node : graph["nodes"]) {
    for (const json& input : node.at("input_names")) {
      for (const json& output : node.at("output_names")) {
        if (!precedes(input, output)) return false;
      }
    }
  }
  return true;
}

TensorTable table_of(const json& graph) {
  TensorTable table;
  ByName<int64_t> ids;
  for (const auto& [name, entry] : graph.at("tensors").get_ref<const json::object_t&>()) {
    if (entry.at("type").get<TensorKind>() == TensorKind::constant) continue;
    table.tensors.push_back(declared(name, entry));
    ids[name] = entry.value("id", int64_t{0});
  }
  std::ranges::stable_sort(table.tensors, {},
                           [&](const DeclaredTensor& tensor) { return ids.at(tensor.name); });
  table.in_run_order = ids_follow_nodes(graph, ids);
  return table;
}

std::optional<Shape> parse_dimensions(std::string_view list) {
  if (!list.starts_with('[') || !list.ends_with(']')) return std::nullopt;
  Shape shape;
  for (const std::string_view size : split(list.substr(1, list.size() - 2), ',')) {
    if (!trim(size).empty()) shape.push_back(parse_integer(size).value_or(kDynamic));
  }
  return shape;
}

}  // namespace

TensorTable read_qnn_net(const DumpFile& file) {
  try {
    const std::string text = read_text(*file.open(), file.path);
    return table_of(json::parse(limited_json(text, file.path)).at("graph"));
  } catch (const json::exception& error) {
    throw InputError(file.path,
                     "it is damaged, or is no QNN graph (" + side_files::json_problem(error) + ")",
                     "Give the _net.json that the converter wrote");
  }
}

TensorTable read_qnn_metadata(const DumpFile& file) {
  // A program writes it, always with one "key: value" on each line.
  const std::string text = read_text(*file.open(), file.path);
  TensorTable table;
  DumpRole role = DumpRole::result;
  for (std::string_view line : split(text, '\n')) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t-"), line.size()));
    const size_t colon = line.find(':');
    const std::string_view key = line.substr(0, colon);
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "input_tensors") role = DumpRole::graph_input;
    // Under --debug, every tensor is among the outputs.
    if (key == "output_tensors") role = DumpRole::result;
    if (key == "tensor_name") table.tensors.push_back({.name = std::string(value), .role = role});
    if (table.tensors.empty()) continue;
    if (key == "datatype") table.tensors.back().type = type_from_name(value);
    if (key == "dimensions") table.tensors.back().shape = parse_dimensions(value);
  }
  if (table.tensors.empty()) {
    throw InputError(file.path, "it lists no tensors", "Give the file that qnn-net-run wrote");
  }
  return table;
}

}  // namespace quantscope::dumps
