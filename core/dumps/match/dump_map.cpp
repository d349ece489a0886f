#include "core/dumps/match/dump_map.h"

#include <array>
#include <cctype>
#include <cmath>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

constexpr auto kColumns =
    std::to_array<std::string_view>({"file", "tensor", "type", "layout", "scale", "zero_point"});

/// "zero_point" for "Zero Point", "zeroPoint" or "zp". Any other heading stays as it is.
std::string column_named(const std::string& heading) {
  static const ByName<std::string> kSpellings = {{"filename", "file"}, {"tensorname", "tensor"},
                                                 {"dtype", "type"},    {"datatype", "type"},
                                                 {"zp", "zero_point"}, {"zeropoint", "zero_point"}};
  std::string letters = lower_case(heading);
  std::erase_if(letters, [](unsigned char c) { return std::isalpha(c) == 0; });
  if (letters.ends_with('s')) letters.pop_back();
  if (const auto known = kSpellings.find(letters); known != kSpellings.end()) return known->second;
  return std::ranges::count(kColumns, letters) > 0 ? letters : heading;
}

/// As `device_layout` spells it, in whatever case it was written.
std::string layout_named(std::string text) {
  if (lower_case(text) == "channels-first") return "channels-first";
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

/// A written map has a ' before each name that a spreadsheet would run as a formula. Two of them
/// in a line would read as quotes.
std::string without_formula_marks(std::string text) {
  const auto is_any = [](char c, std::string_view set) { return set.find(c) != set.npos; };
  for (size_t at = 0; (at = text.find('\'', at)) != std::string::npos; ++at) {
    const bool starts_cell = at == 0 || is_any(text[at - 1], "\n,;\t\"");
    if (starts_cell && is_any(text[at + 1], "=+-@")) text.erase(at, 1);
  }
  return text;
}

class MapReader {
 public:
  MapReader(const std::string& path, Table table) : path_(path), table_(std::move(table)) {
    std::vector<TableRow>& rows = table_.rows;
    const auto is_title = [](const TableRow& row) { return row.cells.size() == 1; };
    const auto first = std::find_if_not(rows.begin(), rows.end() - 1, is_title);
    for (const std::string& cell : first->cells) header_.push_back(column_named(cell));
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

  std::vector<std::string> warnings() const {
    std::vector<std::string> warnings;
    for (const std::string& heading : header_) {
      if (heading.empty() || lower_case(heading) == "basis") continue;
      if (std::ranges::count(kColumns, heading) == 0) {
        warnings.push_back(std::format(
            "The map's column '{}' is ignored. Those that are read are file, tensor, type, layout, "
            "scale and zero_point.",
            heading));
      } else if (std::ranges::count(header_, heading) > 1) {
        throw InputError(path_, std::format("two columns give the {}", heading), "Keep one");
      }
    }
    return warnings;
  }

 private:
  std::string cell(const TableRow& row, std::string_view column) const {
    const auto at = static_cast<size_t>(std::ranges::find(header_, column) - header_.begin());
    return at < std::min(header_.size(), row.cells.size()) ? row.cells[at] : "";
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
                  .layout = layout_named(cell(row, "layout"))};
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
  const std::string text = without_formula_marks(read_text(*files.open(path), path));
  Table table = read_table(*file_in_memory(text), path);
  DumpMap map{.path = path};
  if (!table.rows.empty()) {
    const MapReader reader(path, std::move(table));
    map.warnings = reader.warnings();
    map.lines = reader.lines();
  }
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

}  // namespace quantscope::dumps
