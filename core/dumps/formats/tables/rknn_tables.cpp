#include "core/dumps/formats/tables/rknn_tables.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/paths.h"
#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

constexpr std::string_view kBlanks = " \t";

/// Those below the line of dashes that ends the header. Names hold commas and semicolons, so that
/// a reader of CSV would take them apart.
std::vector<std::string> read_rows(const DumpFile& file) {
  const std::string text = read_text(*file.open(), file.path);
  std::vector<std::string> rows;
  bool in_header = true;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view row = trim(line);
    if (row.find_first_not_of('-') == std::string_view::npos) {
      in_header = in_header && row.empty();
    } else if (!in_header && !row.starts_with('#')) {
      rows.emplace_back(row);
    }
  }
  if (rows.empty()) {
    throw InputError(file.path, "it has no rows under a line of dashes",
                     "Give the table that accuracy_analysis wrote");
  }
  return rows;
}

std::string first_word(std::string_view row) {
  row = trim(row);
  return std::string(row.substr(0, row.find_first_of(kBlanks)));
}

}  // namespace

std::vector<RknnLayer> read_rknn_map(const DumpFile& file) {
  std::vector<RknnLayer> layers;
  for (const std::string_view row : read_rows(file)) {
    // Either column may hold single spaces.
    size_t gap = std::min(row.find("  "), row.find('\t'));
    if (gap == std::string_view::npos) gap = row.rfind(' ');
    if (gap == std::string_view::npos || extension(row) != ".txt") continue;
    layers.push_back({std::string(trim(row.substr(0, gap))),
                      std::string(without_extension(trim(row.substr(gap))))});
  }
  if (layers.empty()) {
    throw InputError(file.path, "no row of it is a layer and a .txt file",
                     "Give the table that accuracy_analysis wrote");
  }
  return layers;
}

std::vector<std::string> read_rknn_inputs(const DumpFile& file) {
  constexpr std::string_view kInput = "[Input]";
  const std::vector<std::string> rows = read_rows(file);
  std::vector<std::string> inputs;
  for (const std::string_view row : rows) {
    if (row.starts_with(kInput)) inputs.push_back(first_word(row.substr(kInput.size())));
  }
  // Older tables name no operators, but start with each input and its quantized copy.
  for (size_t i = 0;
       i + 1 < rows.size() && first_word(rows[i + 1]) == first_word(rows[i]) + "_int8"; i += 2) {
    inputs.push_back(first_word(rows[i]));
  }
  return inputs;
}

}  // namespace quantscope::dumps
