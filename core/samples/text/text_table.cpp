#include "core/samples/text/text_table.h"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <span>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/strings.h"
#include "core/graph/operators.h"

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

/// A tsv file of one column has commas in its sentences, so there only a header shows another
/// separator.
bool is_split_by_tabs(std::string_view text, const std::string& path,
                      bool (*is_heading)(std::string_view)) {
  const auto splits_header = [&](char separator) {
    const std::vector<TableRow> first = split_rows(text.substr(0, text.find('\n')), separator);
    return !first.empty() && std::ranges::count_if(first[0].cells, is_heading) > 1;
  };
  return extension(path) != ".csv" && !splits_header(',') && !splits_header(';');
}

/// The separator that splits most rows alike. Without one, each line is a cell.
std::vector<TableRow> split_best(std::string_view text, bool is_tsv) {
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

/// The rows above a header, or else above the first that has several cells.
size_t count_titles(std::span<const TableRow> rows, size_t width,
                    bool (*is_heading)(std::string_view)) {
  constexpr size_t kMostTitles = 8;
  const std::span<const TableRow> top = rows.first(std::min(rows.size(), kMostTitles + 1));
  const auto header = std::ranges::find_if(top, [&](const TableRow& row) {
    return row.cells.size() >= width && std::ranges::any_of(row.cells, is_heading) &&
           !has_a_sentence(row);
  });
  if (header != top.end()) return static_cast<size_t>(header - top.begin());
  const auto first = std::ranges::find_if(rows, [](const TableRow& row) {
    return std::ssize(row.cells) - std::ranges::count(row.cells, "") > 1;
  });
  return width > 1 && first != rows.end() ? static_cast<size_t>(first - rows.begin()) : 0;
}

/// A spreadsheet's sum: one such word, and otherwise only counts, such as "6 reviews".
bool is_a_total(const TableRow& row) {
  constexpr std::string_view kOfNumbers = "0123456789.,:%+- ";
  size_t sums = 0;
  for (const std::string& cell : row.cells) {
    const std::string word = lower_case(cell.substr(0, cell.find_last_not_of(kOfNumbers) + 1));
    if (is_one_of(word, {"total", "totals", "subtotal", "grand total", "sum"})) {
      ++sums;
    } else if (!word.empty() && !parse_number(split(cell, ' ')[0])) {
      return false;
    }
  }
  return sums == 1 && !has_a_sentence(row);
}

}  // namespace

bool has_a_sentence(const TableRow& row) {
  constexpr size_t kMostWordsOfAHeading = 3;
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    return split(cell, ' ').size() > kMostWordsOfAHeading;
  });
}

std::vector<TableRow> read_text_table(std::string_view text, const std::string& path,
                                      bool (*is_heading)(std::string_view), Remarks& remarks) {
  std::vector<TableRow> rows = split_best(text, is_split_by_tabs(text, path, is_heading));
  const size_t width = usual_width(rows).first;
  std::vector<std::string> left_out;
  const size_t titles = count_titles(rows, width, is_heading);
  for (const TableRow& row : std::span(rows).first(titles))
    left_out.push_back(std::to_string(row.line));
  rows.erase(rows.begin(), rows.begin() + static_cast<ptrdiff_t>(titles));
  std::erase_if(rows, [&](const TableRow& row) {
    if (is_a_total(row)) left_out.push_back(std::to_string(row.line));
    return is_a_total(row);
  });
  if (!left_out.empty()) {
    remarks.notes.push_back(
        std::format("These lines of {} are titles or totals, and no samples: {}.", file_name(path),
                    first_few(left_out)));
  }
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
