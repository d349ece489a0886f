#include <algorithm>
#include <array>
#include <format>

#include "core/base/strings.h"
#include "core/jobs/inspect/inspect_parts.h"
#include "core/jobs/json_text.h"
#include "core/report/cells.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

using report::outline::Content;

std::string role_of(const dumps::DumpTensor& tensor) {
  constexpr auto kRoles =
      std::to_array<std::string_view>({"result", "input", "output", "operand", "weight"});
  return std::string(kRoles.at(static_cast<size_t>(tensor.role)));
}

/// Its own, or else that of a side file's entry with its very name.
std::optional<Encoding> encoding_of(const dumps::DumpTensor& tensor, const dumps::Dump& dump) {
  const auto listed = dump.encodings.find(tensor.name);
  return tensor.encoding || listed == dump.encodings.end() ? tensor.encoding : listed->second;
}

Json tensor_json(const dumps::DumpTensor& tensor, const dumps::Dump& dump) {
  const bool is_typed = tensor.type != ElementType::undefined;
  const std::optional<Encoding> encoding = encoding_of(tensor, dump);
  return {{"path", tensor.path},
          {"name", tensor.name},
          {"role", role_of(tensor)},
          {"index", tensor.index ? Json(*tensor.index) : Json()},
          {"type", is_typed ? Json(name_of(tensor.type)) : Json()},
          {"elements", is_typed ? Json(tensor.elements) : Json()},
          {"shape", tensor.shape ? Json(*tensor.shape) : Json()},
          {"layout", tensor.layout.empty() ? Json() : Json(tensor.layout)},
          {"scale", encoding ? Json(encoding->scales[0]) : Json()},
          {"zero_point", encoding ? Json(static_cast<int64_t>(encoding->zero_points[0])) : Json()}};
}

std::vector<report::outline::Cell> tensor_cells(const dumps::DumpTensor& tensor,
                                                const dumps::Dump& dump) {
  const bool is_typed = tensor.type != ElementType::undefined;
  const std::optional<Encoding> encoding = encoding_of(tensor, dump);
  return {
      {tensor.name.empty() ? tensor.path : tensor.name},
      {is_typed ? std::string(name_of(tensor.type)) : "?"},
      {tensor.shape ? describe(*tensor.shape)
                    : counted(tensor.elements, is_typed ? "element" : "byte")},
      {role_of(tensor)},
      {tensor.layout},
      report::outline::number_cell(encoding ? std::optional(encoding->scales[0]) : std::nullopt),
      {tensor.path}};
}

report::outline::Section tensor_table(const dumps::Dump& dump) {
  const dumps::DumpSample& first = dump.samples.front();
  report::outline::Section table{
      .title = dump.samples.size() == 1 ? "Tensors" : "Tensors of " + first.name,
      .columns = {{"Name", Content::name, true},
                  {"Type", Content::words, true},
                  {"Shape", Content::words, true},
                  {"Role", Content::words},
                  {"Layout", Content::words},
                  {"Scale"},
                  {"File", Content::name}},
      .footnote = dump.in_run_order ? "In the order in which they were computed." : ""};
  for (const dumps::DumpTensor& tensor : first.tensors) table.add_row(tensor_cells(tensor, dump));
  std::erase_if(table.columns, [](const report::outline::Column& column) {
    return std::ranges::all_of(column.cells, [](const auto& cell) { return cell.text.empty(); });
  });
  return table;
}

std::vector<std::string> warnings_of(const dumps::Dump& dump) {
  NameSet keys;
  for (const dumps::DumpSample& sample : dump.samples) {
    for (const dumps::DumpTensor& tensor : sample.tensors) keys.insert(tensor.key);
  }
  std::vector<std::string> incomplete;
  for (const dumps::DumpSample& sample : dump.samples) {
    if (sample.tensors.size() < keys.size()) incomplete.push_back(sample.name);
  }
  if (incomplete.empty()) return {};
  return {"Some samples lack tensors that others have: " + first_few(incomplete) + "."};
}

}  // namespace

Inspection inspect_dump(const dumps::Dump& dump) {
  Json samples = Json::array();
  for (const dumps::DumpSample& sample : dump.samples) {
    samples.push_back({{"name", sample.name}, {"tensors", sample.tensors.size()}});
  }
  Json tensors = Json::array();
  for (const dumps::DumpTensor& tensor : dump.samples.front().tensors) {
    tensors.push_back(tensor_json(tensor, dump));
  }
  Json skipped = Json::array();
  std::vector<std::string> reasons;
  for (const auto& [path, reason, kind] : dump.skipped) {
    skipped.push_back({{"path", path}, {"reason", reason}});
    reasons.push_back(std::format("{}: {}", path, reason));
  }
  const std::vector<std::string> warnings = warnings_of(dump);

  Inspection inspection;
  inspection.json = json_text({{"kind", "dump"},
                               {"path", dump.path},
                               {"dump_format", dump.format},
                               {"samples", samples},
                               {"in_run_order", dump.in_run_order},
                               {"tensors", tensors},
                               {"side_scales", dump.encodings.size()},
                               {"skipped", skipped},
                               {"notes", dump.notes},
                               {"warnings", warnings}});

  std::vector<std::string> facts = {std::format("{} of {}.", counted(samples.size(), "sample"),
                                                counted(tensors.size(), "tensor"))};
  facts.insert(facts.end(), dump.notes.begin(), dump.notes.end());
  add_list(inspection, std::format("{}: a dump ({})", dump.path, dump.format), facts);
  inspection.sections.push_back(tensor_table(dump));
  add_list(inspection, "Skipped files", reasons, report::outline::Tone::warning);
  add_list(inspection, "Warnings", warnings, report::outline::Tone::warning);
  return inspection;
}

}  // namespace quantscope::jobs
