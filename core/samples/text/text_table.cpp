#include "core/samples/text/text_table.h"

#include <algorithm>
#include <format>
#include <map>
#include <optional>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/strings.h"

namespace quantscope::inline samples {
namespace {

/// A cell is quoted only if its closing quote ends it. Many tsv files have bare quotes in their
/// sentences, so there a quote never reaches beyond its line.
std::optional<std::string> take_quoted_cell(std::string_view& rest, char separator) {
  const size_t start = rest.find_first_not_of(' ');
  if (start == std::string_view::npos || rest[start] != '"') return std::nullopt;
  std::string cell;
  for (size_t at = start + 1; at < rest.size() && (separator != '\t' || rest[at] != '\n'); ++at) {
    if (rest[at] == '"' && !rest.substr(++at).starts_with('"')) {
      at = std::min(rest.find_first_not_of(' ', at), rest.size());
      if (at < rest.size() && rest[at] != separator && rest[at] != '\n') break;
      rest.remove_prefix(at);
      return cell;
    }
    cell += rest[at];
  }
  return std::nullopt;
}

std::vector<TableRow> split_rows(std::string_view rest, char separator) {
  std::vector<TableRow> rows;
  const std::string ends = {separator, '\n'};
  for (size_t line = 1; !rest.empty(); ++line) {
    TableRow row{.line = line};
    for (bool goes_on = true; goes_on;) {
      const std::string quoted = take_quoted_cell(rest, separator).value_or("");
      const size_t end = std::min(rest.find_first_of(ends), rest.size());
      line += std::ranges::count(quoted, '\n');
      row.cells.emplace_back(trim(quoted + std::string(rest.substr(0, end))));
      goes_on = end < rest.size() && rest[end] == separator;
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

/// The usual number of cells, and how many rows have it.
std::pair<size_t, size_t> usual_width(const std::vector<TableRow>& rows) {
  std::map<size_t, size_t> counts = {{1, 0}};
  for (const TableRow& row : rows) ++counts[row.cells.size()];
  return *std::ranges::max_element(counts, {},
                                   [](auto each) { return std::pair(each.second, each.first); });
}

/// The separator that splits most rows alike. Without one, each line is a cell.
std::vector<TableRow> split_best(std::string_view text, const std::string& path) {
  const bool is_tsv = extension(path) != ".csv";
  std::vector<TableRow> best = split_rows(text, is_tsv ? '\t' : '\0');
  size_t most_alike = best.size() * 9 / 10;
  for (const char separator : is_tsv ? std::string_view() : "\t;,|") {
    std::vector<TableRow> rows = split_rows(text, separator);
    const auto [width, alike] = usual_width(rows);
    const bool is_first_fit = usual_width(best).first == 1 && 2 * alike > rows.size();
    if (width == 1 || !(is_first_fit || alike > most_alike)) continue;
    best = std::move(rows);
    most_alike = alike;
  }
  return best;
}

}  // namespace

std::vector<TableRow> read_text_table(std::string_view text, const std::string& path) {
  std::vector<TableRow> rows = split_best(text, path);
  const size_t width = usual_width(rows).first;
  const auto filled = [](const TableRow& row) {
    return row.cells.size() - std::ranges::count(row.cells, "");
  };
  const auto has_several = [&](const TableRow& row) { return filled(row) > 1; };
  if (const auto first = std::ranges::find_if(rows, has_several); width > 1 && first != rows.end())
    rows.erase(rows.begin(), first);
  for (TableRow& row : rows) {
    while (row.cells.size() > width && row.cells.back().empty()) row.cells.pop_back();
    if (row.cells.size() == width) continue;
    throw InputError(
        std::format("{}, line {}", path, row.line),
        std::format("it has {}, and most rows have {}", counted(row.cells.size(), "cell"), width),
        "Put a text that holds the separator in double quotes, or give a txt file");
  }
  return rows;
}

}  // namespace quantscope::inline samples
