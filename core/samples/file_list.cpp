#include "core/samples/file_list.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/strings.h"
#include "core/io/table.h"

namespace quantscope::inline samples {
namespace {

class ListReader {
 public:
  ListReader(const Files& files, const std::string& list, Inputs inputs,
             std::span<const InputSpec* const> open_inputs)
      : files_(files), list_(list), inputs_(inputs), open_inputs_(open_inputs) {}

  std::vector<DataFile> read(Remarks& remarks) {
    std::vector<DataFile> found;
    std::optional<size_t> width;
    // More such lines are samples of a kind that is not read.
    constexpr size_t kMostHeaders = 5;
    size_t headers = 0;
    for (const TableRow& row : read_table(*files_.open(list_), list_).rows) {
      if (found.empty() && !mentions_a_file(row)) {
        if (++headers > kMostHeaders) break;
        header_ = row.cells;
        remarks.notes.push_back("Line " + std::to_string(row.line) + " of " + list_ +
                                " names no file and is taken for a header.");
        continue;
      }
      const std::vector<DataFile> in_row = files_of(row);
      if (width && in_row.size() != width) {
        throw InputError(where(row),
                         "names " + counted(in_row.size(), "file") + ", but the lines above name " +
                             std::to_string(*width),
                         "Give every sample the same columns");
      }
      width = in_row.size();
      found.insert(found.end(), in_row.begin(), in_row.end());
    }
    if (found.empty()) {
      throw InputError(list_,
                       "names no " + std::string(kDataFormats) + " file" +
                           (headers > kMostHeaders ? " in its first lines" : ""),
                       "List one sample to a line; save numbers with numpy.save");
    }
    if (has_other_columns_) {
      remarks.notes.push_back("Columns of " + list_ + " that name no file are skipped.");
    }
    return found;
  }

 private:
  static bool mentions_a_file(const TableRow& row) {
    return names_data(row.text) || std::ranges::any_of(row.cells, names_data);
  }

  std::string where(const TableRow& row) const {
    return list_ + ", line " + std::to_string(row.line);
  }

  /// Lists are also written relative to where the tool runs, and on Windows.
  std::optional<std::string> locate(std::string path) const {
    std::ranges::replace(path, '\\', '/');
    while (path.starts_with("./")) path.erase(0, 2);
    for (const std::string& candidate : {join_path(parent_folder(list_), path), path}) {
      if (files_.kind(candidate) == PathKind::file) return candidate;
    }
    return std::nullopt;
  }

  /// The row's cells, unless its separators turn out to be part of one file's name.
  std::vector<std::string> cells_of(const TableRow& row) const {
    if (row.cells.size() == 1) return row.cells;
    const bool is_one_name = names_data(row.text) &&
                             std::ranges::count_if(row.cells, names_data) == 1 &&
                             !locate(row.cells.back());
    if (is_one_name || locate(row.text)) return {row.text};
    const std::string before_last(trim(row.text.substr(0, row.text.find_last_of(" \t"))));
    if (locate(before_last)) return {before_last, row.cells.back()};
    return row.cells;
  }

  DataFile file_of(std::string cell, size_t column, const TableRow& row) const {
    const InputSpec* input =
        column < header_.size() ? find_input(inputs_, header_[column]) : nullptr;
    if (const size_t assignment = cell.find(":="); assignment != std::string::npos) {
      const std::string name = cell.substr(0, assignment);
      input = find_input(inputs_, name);
      if (input == nullptr) throw no_such_input(where(row), name, inputs_);
      cell.erase(0, assignment + 2);
    }
    const std::optional<std::string> path = locate(cell);
    if (!path) {
      throw InputError(where(row), "there is no file " + join_path(parent_folder(list_), cell),
                       "Write paths relative to the list's folder" + hint_on_encoding(cell));
    }
    return {.path = *path, .name = std::move(cell), .input = input, .found_in = FoundIn::list};
  }

  std::vector<DataFile> files_of(const TableRow& row) {
    const std::vector<std::string> cells = cells_of(row);
    std::vector<DataFile> found;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (names_data(cells[column])) found.push_back(file_of(cells[column], column, row));
    }
    if (found.empty()) {
      throw InputError(where(row),
                       "'" + row.text + "' is no " + std::string(kDataFormats) + " file",
                       "Convert the file, or remove the line");
    }
    has_other_columns_ |= found.size() < cells.size();
    if (found.size() > 1) assign_by_position(found, row);
    return found;
  }

  void assign_by_position(std::vector<DataFile>& columns, const TableRow& row) const {
    std::vector<const InputSpec*> left(open_inputs_.begin(), open_inputs_.end());
    for (const DataFile& file : columns) std::erase(left, file.input);
    auto next = left.begin();
    for (DataFile& file : columns) {
      if (file.input != nullptr) continue;
      if (next == left.end()) {
        throw InputError(where(row),
                         "names " + counted(columns.size(), "file") + " for " +
                             counted(open_inputs_.size(), "input"),
                         "List one sample to a line, and one file for each input");
      }
      file.input = *next++;
    }
  }

  const Files& files_;
  const std::string& list_;
  Inputs inputs_;
  std::span<const InputSpec* const> open_inputs_;
  std::vector<std::string> header_;
  bool has_other_columns_ = false;
};

}  // namespace

std::vector<DataFile> files_in_list(const Files& files, const std::string& list, Inputs inputs,
                                    std::span<const InputSpec* const> open_inputs,
                                    Remarks& remarks) {
  return ListReader(files, list, inputs, open_inputs).read(remarks);
}

}  // namespace quantscope::inline samples
