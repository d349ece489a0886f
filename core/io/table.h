#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"

namespace quantscope::inline io {

struct TableRow {
  size_t line = 0;                 ///< in the file, from 1
  std::string text;                ///< the whole line, for when a cell may hold the separator
  std::vector<std::string> cells;  ///< trimmed and unquoted; the last is not empty
};

struct Table {
  /// A tab, semicolon or comma; or a space, which stands for any run of blanks.
  char separator = ' ';
  std::vector<TableRow> rows;
};

/// The rows of a text file, split by the separator that most of its lines have. Empty rows and
/// lines that start with # are left out. A header is a row like any other: only the caller can
/// tell it from data. `name` is what errors call the file.
Table read_table(const File& file, std::string_view name);

}  // namespace quantscope::inline io
