#include "core/samples/labels/label_file.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <span>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/table.h"
#include "core/samples/data_file.h"
#include "core/samples/remarks.h"
#include "core/tensor/convert.h"
#include "core/tensor/npy.h"

namespace quantscope::inline samples {
namespace {

constexpr std::string_view kHowToWrite =
    "Write lines of `file class` or of `class`, with classes numbered from 0";

using Cells = std::vector<std::string>;

bool is_number(const std::string& cell) { return parse_number(cell).has_value(); }

/// Spreadsheets and numpy.savetxt write 3 as 3.0.
int64_t to_class(std::optional<double> value, const std::string& text, const std::string& where) {
  if (!value || *value < 0 || *value > INT32_MAX || *value != std::floor(*value)) {
    throw InputError(where, "'" + text + "' is not a class number", kHowToWrite);
  }
  return static_cast<int64_t>(*value);
}

std::vector<Label> from_array(const Tensor& array, const std::string& path) {
  const auto long_axes =
      std::ranges::count_if(array.shape(), [](int64_t size) { return size > 1; });
  if (long_axes > 1 || !is_numeric(array.type())) {
    throw InputError(path, "its shape " + describe(array.shape()) + " is not a list of classes",
                     "Save one class number for each sample");
  }
  std::vector<Label> labels;
  for (const double value : to_vector<double>(array)) {
    labels.push_back({.class_index = to_class(value, number_text(value), path)});
  }
  return labels;
}

/// Where blanks separate the cells, all but the last are one file's name.
Cells cells_of(const TableRow& row, char separator) {
  if (separator != ' ' || row.cells.size() <= 2 || names_data(row.cells.front())) {
    return row.cells;
  }
  return {std::string(trim(row.text.substr(0, row.text.find_last_of(" \t")))), row.cells.back()};
}

bool starts_with_any(const std::string& cell, std::initializer_list<std::string_view> starts) {
  const std::string heading = lower_case(cell);
  return std::ranges::any_of(starts, [&](auto start) { return heading.starts_with(start); });
}

bool is_class_heading(const std::string& cell) {
  return starts_with_any(cell, {"class", "label", "target", "categ"});
}

/// Of a column that is known to hold no file's name.
bool is_aside_heading(const std::string& cell) {
  return is_class_heading(cell) || starts_with_any(cell, {"remark", "note", "comment", "descr"});
}

struct Columns {
  std::optional<size_t> file;
  size_t class_index = 0;
};

Columns find_columns(const Cells& header, const Cells& first, const std::string& where) {
  std::vector<size_t> numbers;
  std::vector<size_t> words;
  for (size_t column = 0; column < first.size(); ++column) {
    if (!first[column].empty()) (is_number(first[column]) ? numbers : words).push_back(column);
  }
  if (numbers.empty()) {
    throw InputError(where, "holds no class number: '" + join(first, " ") + "'", kHowToWrite);
  }
  const auto headed = std::ranges::find_if(numbers, [&](size_t column) {
    return column < header.size() && is_class_heading(header[column]);
  });
  // In "17 3" the first number is a file's name without its extension.
  if (headed == numbers.end() && numbers.size() > (words.empty() ? 2 : 1)) {
    throw InputError(where, "more than one column could be the class",
                     "Keep one column of numbers, or add a header that calls one 'class'");
  }
  Columns columns{.class_index = headed != numbers.end() ? *headed : numbers.back()};
  std::erase(numbers, columns.class_index);
  const auto is_aside = [&](size_t column) {
    if (column >= header.size() || names_data(first[column])) return false;
    // pandas writes its index under an empty heading.
    return is_aside_heading(header[column]) || (header[column].empty() && first[column] == "0");
  };
  std::erase_if(numbers, is_aside);
  std::erase_if(words, is_aside);
  const auto named =
      std::ranges::find_if(words, [&](size_t column) { return names_data(first[column]); });
  if (named != words.end()) {
    columns.file = *named;
  } else if (!words.empty() || !numbers.empty()) {
    columns.file = (words.empty() ? numbers : words).front();
  }
  return columns;
}

/// A title or a header may stand above it, and a title may hold a number. Rows that name a file by
/// its extension are the surest sign.
size_t first_data_row(std::span<const Cells> rows) {
  auto first = std::ranges::find_if(
      rows, [](const Cells& cells) { return std::ranges::any_of(cells, names_data); });
  if (first == rows.end()) {
    first = std::ranges::find_if(rows, [&](const Cells& cells) {
      return std::ranges::any_of(cells, is_number) && cells.size() == rows[rows.size() / 2].size();
    });
    // What follows a header is data, even if it is no number, so that it cannot be lost.
    const auto header = std::find_if(
        std::make_reverse_iterator(first), rows.rend(),
        [](const Cells& cells) { return std::ranges::any_of(cells, is_class_heading); });
    if (first != rows.end() && header != rows.rend() && header->size() == first->size()) {
      first = header.base();
    }
  }
  return first - rows.begin();
}

std::vector<Label> from_table(const Table& table, const std::string& path) {
  std::vector<Cells> rows;
  for (const TableRow& row : table.rows) rows.push_back(cells_of(row, table.separator));
  const size_t first = first_data_row(rows);
  if (first == rows.size()) return {};
  const auto where = [&](size_t i) {
    return path + ", line " + std::to_string(table.rows[i].line);
  };
  const Columns columns =
      find_columns(first > 0 ? rows[first - 1] : Cells(), rows[first], where(first));

  std::vector<Label> labels;
  for (size_t i = first; i < rows.size(); ++i) {
    const Cells& cells = rows[i];
    const bool complete = cells.size() > std::max(columns.class_index, columns.file.value_or(0));
    if (!complete || (!columns.file && cells.size() != rows[first].size())) {
      throw InputError(where(i),
                       "'" + table.rows[i].text + "' has other columns than the lines above",
                       kHowToWrite);
    }
    const std::string& text = cells[columns.class_index];
    labels.push_back({columns.file ? cells[*columns.file] : "",
                      to_class(parse_number(text), text, where(i)), table.rows[i].line});
  }
  return labels;
}

}  // namespace

std::vector<Label> read_label_file(const Files& files, const std::string& path) {
  const std::shared_ptr<const File> file = files.open(path);
  std::vector<Label> labels = kind_of_file(path) == FileKind::npy
                                  ? from_array(read_npy(*file, path), path)
                                  : from_table(read_table(*file, path), path);
  if (labels.empty()) throw InputError(path, "holds no class numbers", kHowToWrite);
  return labels;
}

}  // namespace quantscope::inline samples
