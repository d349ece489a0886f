#include "core/io/table.h"

#include <algorithm>
#include <optional>

#include "core/base/strings.h"
#include "core/io/text.h"

namespace quantscope::inline io {
namespace {

constexpr std::string_view kBlanks = " \t";

/// Takes a quoted cell off the front of `rest`. Inside it, a doubled quote stands for one.
std::optional<std::string> take_quoted(std::string_view& rest) {
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return std::nullopt;
  const char quote = rest.front();
  std::string cell;
  for (size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == quote && !rest.substr(++at).starts_with(quote)) {
      rest.remove_prefix(at);
      return cell;
    }
    cell += rest[at];
  }
  return std::nullopt;
}

std::vector<std::string> split_cells(std::string_view rest, char separator) {
  const std::string_view separators = separator == ' ' ? kBlanks : std::string_view(&separator, 1);
  const std::string_view padding = separator == '\t' ? " " : kBlanks;
  std::vector<std::string> cells;
  for (size_t end = 0; end != std::string_view::npos; rest.remove_prefix(end + 1)) {
    rest.remove_prefix(std::min(rest.find_first_not_of(padding), rest.size()));
    const std::string quoted = take_quoted(rest).value_or("");
    end = rest.find_first_of(separators);
    cells.emplace_back(trim(quoted + std::string(rest.substr(0, end))));
  }
  return cells;
}

/// One that all lines have comes before one that most have, which may be part of their cells.
char separator_of(const std::vector<TableRow>& rows) {
  for (const auto enough : {std::ssize(rows), std::ssize(rows) / 2 + 1}) {
    for (const char separator : {'\t', ';', ','}) {
      const auto is_split = [&](const TableRow& row) {
        const std::string_view text = trim(row.text);  // a tab at its end is a blank
        return text.find(separator) != std::string::npos && split_cells(text, separator).size() > 1;
      };
      if (enough > 0 && std::ranges::count_if(rows, is_split) >= enough) return separator;
    }
  }
  return ' ';
}

std::string with_plain_spaces(std::string text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;) {
    text.replace(at, kNoBreakSpace.size(), " ");
  }
  return text;
}

}  // namespace

Table read_table(const File& file, std::string_view name) {
  const std::string text = with_plain_spaces(read_text(file, name));
  Table table;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const bool is_empty = line.find_first_not_of(" \t,;\"") == std::string_view::npos;
    if (!is_empty && !trim(line).starts_with('#')) {
      table.rows.push_back({.line = number, .text = std::string(line)});
    }
  }
  table.separator = separator_of(table.rows);
  for (TableRow& row : table.rows) {
    row.cells = split_cells(row.text, table.separator);
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    row.text = std::string(trim(row.text));
  }
  std::erase_if(table.rows, [](const TableRow& row) { return row.cells.empty(); });
  return table;
}

}  // namespace quantscope::inline io
