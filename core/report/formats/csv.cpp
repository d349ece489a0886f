#include "core/report/formats/csv.h"

#include <cmath>
#include <concepts>
#include <format>

#include "core/analysis/fields.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/text.h"

namespace quantscope::report {
namespace {

/// A record flattened into columns: a member of a member is headed `outer_inner`.
struct Row {
  std::vector<std::string> headings;
  std::vector<std::string> values;

  template <typename T>
  void add(const std::string& heading, const T& value) {
    if constexpr (Is<T, Histograms> || Is<T, Channels> || Is<T, ChannelScales> || Pictorial<T>) {
      return;
    } else if constexpr (Is<T, std::vector<DifferingCode>>) {
      add(heading, value.empty() ? std::nullopt : std::optional(value.front()));
    } else if constexpr (Optional<T>) {
      // An absent value has the same columns, left empty.
      const size_t first = values.size();
      add(heading, value ? *value : typename T::value_type{});
      for (size_t i = first; !value && i < values.size(); ++i) values[i].clear();
    } else if constexpr (Is<T, Range>) {
      add(heading + "_min", value.min);
      add(heading + "_max", value.max);
    } else if constexpr (requires { field(value); }) {
      headings.push_back(heading);
      values.push_back(field(value));
    } else {
      const std::string prefix = heading.empty() ? "" : heading + "_";
      fields(value, [&](const char* key, const auto& member) { add(prefix + key, member); });
    }
  }

 private:
  static std::string field(const std::string& text) { return csv_text(text); }
  static std::string field(const std::vector<std::string>& names) {
    return field(join(names, " "));
  }
  static std::string field(const Shape& shape) { return field(describe(shape)); }
  static std::string field(MatchMethod method) { return std::string(name_of(method)); }
  static std::string field(std::integral auto count) { return std::to_string(count); }
  static std::string field(double number) {
    return std::isfinite(number) ? std::format("{}", number) : "";
  }
};

template <typename Record>
std::string table_of(const std::vector<Record>& records) {
  const auto row_of = [](const Record& record) {
    Row row;
    row.add("", record);
    return row;
  };
  std::string text = join(row_of({}).headings, ",") + "\n";
  for (const Record& record : records) text += join(row_of(record).values, ",") + "\n";
  return text;
}

}  // namespace

std::string csv_text(std::string_view raw) {
  std::string text = printable(raw);
  // A spreadsheet would run it as a formula.
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of("\",;") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + "\"";
}

std::string audit_csv(const Analysis& analysis) {
  // An entry has members of these names, and so have its two storages, which come first.
  std::string text = table_of(analysis.audit);
  for (const std::string side : {",model_", ",target_"})
    text.insert(text.find(side + "scale") + side.size(), "storage_");
  return text;
}

std::string curve_csv(const Analysis& analysis) {
  return table_of(analysis.tuning.value_or(Tuning()).curve);
}

std::string layers_csv(const Analysis& analysis) { return table_of(analysis.layers); }

std::string map_csv(const Analysis& analysis) {
  std::string text = "file,tensor,type,layout,scale,zero_point,basis\n";
  for (const MapEntry& line : analysis.map) {
    // A line that starts with # is a comment.
    const std::string file = csv_text(line.file);
    text +=
        std::format("{},{},{},{},{},{},{}\n", file.starts_with('#') ? "./" + file : file,
                    csv_text(line.tensor), csv_text(line.type), csv_text(line.layout),
                    line.scale ? std::format("{}", static_cast<float>(*line.scale)) : "",
                    line.zero_point ? std::to_string(*line.zero_point) : "", csv_text(line.basis));
  }
  return text;
}

}  // namespace quantscope::report
