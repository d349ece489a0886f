#include "core/dumps/formats/tidl/tidl_names.h"

#include <algorithm>
#include <format>
#include <vector>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/name_parts.h"
#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

/// Removes "<word><number>_" from anywhere in the text.
std::optional<uint64_t> take_numbered(std::string& text, std::string_view word) {
  const size_t start = text.rfind(word);
  if (start == std::string::npos) return std::nullopt;
  const size_t digits = start + word.size();
  const size_t end = text.find('_', digits);
  const std::optional<int64_t> number = parse_integer(text.substr(digits, end - digits));
  if (end == std::string::npos || !number || *number < 0) return std::nullopt;
  text.erase(start, end + 1 - start);
  return *number;
}

struct Field {
  uint64_t value = 0;
  std::string_view before;
};

/// The numbers that end the text, from the last. The first of them may be glued to the prefix.
std::vector<Field> fields_of(std::string_view text) {
  constexpr size_t kPaddedWidth = 4;
  std::vector<Field> fields;
  size_t least_width = 1;
  do {
    const size_t length = text.size();
    const std::optional<uint64_t> value = cut_number(text, "");
    const size_t width = length - text.size();
    if (!value || width < least_width) break;
    // Beside fields with leading zeros, a short number is the end of the prefix.
    if (fields.empty() && width >= kPaddedWidth) least_width = kPaddedWidth;
    fields.push_back({*value, text});
  } while (cut_suffix(text, "_"));
  return fields;
}

/// Removes the first word. Spreadsheets and editors may have changed the blanks.
std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  return word;
}

struct LayerRow {
  int64_t layer = 0;
  int64_t data = 0;
  std::string_view rest;
};

bool starts_with_mode(LayerRow row) {
  return parse_integer(take_word(row.rest)) && !row.rest.empty();
}

}  // namespace

std::optional<TraceName> parse_trace_name(std::string_view file_name) {
  TraceName name;
  if (cut_suffix(file_name, "_paded.y")) {
    name.content = TraceName::Content::padded;
  } else if (cut_suffix(file_name, "_float.bin")) {
    name.content = TraceName::Content::floats;
  } else if (!cut_suffix(file_name, ".y")) {
    return std::nullopt;
  }
  const std::optional<uint64_t> height = cut_number(file_name, "x");
  const std::optional<uint64_t> width = cut_number(file_name, "_");
  if (!height || !width) return std::nullopt;

  std::string rest(file_name);
  name.core = take_numbered(rest, "C7x_");
  name.subgraph = take_numbered(rest, "subgraph_");
  std::vector<Field> fields = fields_of(rest);
  if (fields.size() < 2) return std::nullopt;
  // By era: id, C; then id, N, C; then id, N, D1, D2, C.
  fields.resize(fields.size() >= 5 ? 5 : std::min<size_t>(fields.size(), 3));
  name.id = fields.back().value;
  name.prefix = fields.back().before;
  if (fields.size() == 2) name.shape.push_back(1);
  for (auto field = fields.rbegin() + 1; field != fields.rend(); ++field) {
    name.shape.push_back(static_cast<int64_t>(field->value));
  }
  while (name.shape.size() > 2 && name.shape[1] == 1) name.shape.erase(name.shape.begin() + 1);
  name.shape.push_back(static_cast<int64_t>(*height));
  name.shape.push_back(static_cast<int64_t>(*width));
  return name;
}

LayerInfo read_layer_info(const File& file, std::string_view path) {
  constexpr std::string_view kNextStep = "Give the layer_info.txt that TIDL left in tempDir";
  const std::string text = read_text(file, path);
  std::vector<LayerRow> rows;
  size_t number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty()) continue;
    const std::optional<int64_t> layer = parse_integer(take_word(line));
    const std::optional<int64_t> data = parse_integer(take_word(line));
    if (!layer || !data) {
      throw InputError(path, std::format("line {} does not start with two numbers", number),
                       kNextStep);
    }
    if (!line.empty()) rows.push_back({*layer, *data, line});
  }
  if (rows.empty()) throw InputError(path, "it lists no layers", kNextStep);

  std::string name(file_name(path));
  LayerInfo info{.subgraph = take_numbered(name, "subgraph_")};
  // Names can be numbers, so only the whole file tells whether it has the column of modes.
  const bool has_modes = std::ranges::all_of(rows, starts_with_mode);
  // Rows whose two numbers differ may repeat the id of a real layer.
  std::ranges::stable_partition(rows, [](const LayerRow& row) { return row.layer == row.data; });
  for (LayerRow& row : rows) {
    if (has_modes) take_word(row.rest);
    info.names.try_emplace(row.data, row.rest);
  }
  return info;
}

}  // namespace quantscope::dumps
