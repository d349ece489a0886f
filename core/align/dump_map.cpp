#include "core/align/dump_map.h"

#include <array>
#include <cmath>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/table.h"

namespace quantscope {
namespace {

constexpr auto kColumns =
    std::to_array<std::string_view>({"file", "tensor", "type", "layout", "scale", "zero_point"});

class MapReader {
 public:
  MapReader(const std::string& path, Table table) : path_(path), table_(std::move(table)) {
    std::vector<TableRow>& rows = table_.rows;
    const auto is_title = [](const TableRow& row) { return row.cells.size() == 1; };
    const auto first = std::find_if_not(rows.begin(), rows.end() - 1, is_title);
    for (const std::string& cell : first->cells) header_.push_back(lower_case(cell));
    if (std::ranges::count(header_, "file") > 0 && std::ranges::count(header_, "tensor") > 0) {
      rows.erase(rows.begin(), first + 1);
    } else {
      header_.assign(kColumns.begin(), kColumns.end());
    }
  }

  std::vector<MapEntry> lines() const {
    std::vector<MapEntry> lines;
    for (const TableRow& row : table_.rows) lines.push_back(line_of(row));
    return lines;
  }

 private:
  std::string cell(const TableRow& row, std::string_view column) const {
    const auto at = static_cast<size_t>(std::ranges::find(header_, column) - header_.begin());
    if (at >= std::min(header_.size(), row.cells.size())) return {};
    // The mark that keeps a spreadsheet from running a name as a formula.
    const std::string& text = row.cells[at];
    return text.starts_with('\'') && text.find_first_of("=+-@") == 1 ? text.substr(1) : text;
  }

  [[noreturn]] void refuse(const TableRow& row, std::string_view column,
                           std::string_view what) const {
    throw InputError(
        path_,
        std::format("in line {}, the {} '{}' is not {}", row.line, column, cell(row, column), what),
        "Correct it, or leave it empty to have it found");
  }

  MapEntry line_of(const TableRow& row) const {
    MapEntry line{.file = cell(row, "file"),
                  .tensor = cell(row, "tensor"),
                  .type = lower_case(cell(row, "type")),
                  .layout = cell(row, "layout")};
    if (line.file.empty()) {
      throw InputError(path_, std::format("line {} names no file", row.line), "Take it out");
    }
    if (!line.type.empty() && !is_numeric(element_type_named(line.type)))
      refuse(row, "type", "one like int8 or float32");
    if (std::string scale = cell(row, "scale"); !scale.empty()) {
      if (table_.separator != ',') std::ranges::replace(scale, ',', '.');
      line.scale = parse_number(scale);
      if (line.scale.value_or(0) <= 0 ||
          !std::isnormal(static_cast<float>(line.scale.value_or(0)))) {
        refuse(row, "scale", "a number above 0");
      }
    }
    if (const std::string zero_point = cell(row, "zero_point"); !zero_point.empty()) {
      // pandas writes a column that has empty cells as floats.
      line.zero_point = parse_integer(
          zero_point.ends_with(".0") ? zero_point.substr(0, zero_point.size() - 2) : zero_point);
      if (!line.zero_point) refuse(row, "zero_point", "a whole number");
      if (!line.scale) refuse(row, "zero_point", "of use without a scale");
    }
    return line;
  }

  const std::string& path_;
  Table table_;
  std::vector<std::string> header_;
};

/// The tensors that a line may mean.
std::vector<size_t> tensors_called(const std::string& name, const DumpSample& sample) {
  std::vector<size_t> exact;
  std::vector<size_t> ending;
  std::string slashed = name;
  std::ranges::replace(slashed, '\\', '/');
  for (size_t i = 0; i < sample.tensors.size(); ++i) {
    const DumpTensor& tensor = sample.tensors[i];
    if (tensor.path == name || tensor.key == name) exact.push_back(i);
    const std::string path = "/" + tensor.path;
    if (path.ends_with("/" + slashed) || path.ends_with("#" + name) || slashed.ends_with(path)) {
      ending.push_back(i);
    }
  }
  return exact.empty() ? ending : exact;
}

}  // namespace

DumpMap read_dump_map(const Files& files, const std::string& path) {
  Table table = read_table(*files.open(path), path);
  DumpMap map{.path = path};
  if (!table.rows.empty()) map.lines = MapReader(path, std::move(table)).lines();
  if (map.lines.empty()) {
    throw InputError(path, "it pairs nothing", "Write one line of 'file,tensor' for each pair");
  }
  return map;
}

std::vector<const MapEntry*> DumpMap::lines_for(const Dump& dump, const DumpSample& sample) const {
  std::vector<const MapEntry*> found(sample.tensors.size());
  for (const MapEntry& line : lines) {
    const std::vector<size_t> meant = tensors_called(line.file, sample);
    const bool is_skipped = std::ranges::count(dump.skipped, line.file, &SkippedFile::path) > 0;
    if (meant.empty() && (line.tensor.empty() || is_skipped)) continue;
    if (meant.size() != 1) {
      throw InputError(path,
                       std::format("{} has {} called '{}'", dump.path,
                                   meant.empty() ? "no tensor" : "several tensors", line.file),
                       std::format("Give the path within the dump, like '{}'",
                                   sample.tensors[meant.empty() ? 0 : meant[0]].path));
    }
    if (found[meant[0]]) {
      throw InputError(path, std::format("it names '{}' twice", line.file), "Keep one line");
    }
    found[meant[0]] = &line;
  }
  return found;
}

}  // namespace quantscope
