#include "core/report/summary.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <format>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "core/report/formats/csv.h"

namespace quantscope::report {
namespace {

using outline::Cell;
using outline::Content;
using outline::Tone;

OutputResult worst_output(const Analysis& analysis) {
  return analysis.outputs.empty() ? OutputResult() : *rank_outputs(analysis).front();
}

std::vector<Cell> cells_of(const NamedResult& result) {
  if (!result.analysis) return {{result.name}, {"Failed", Tone::bad}};
  const Analysis& analysis = *result.analysis;
  const Status status = analysis.verdict.status;
  const OutputResult output = worst_output(analysis);
  return {{result.name},
          {outline::headline_of(analysis), outline::tone_of(status)},
          outline::error_cell(output.error),
          outline::cosine_cell(output.error.cosine),
          outline::share_cell(output.agreement),
          {analysis.first_divergence.value_or("")}};
}

std::vector<std::string> fields_of(const NamedResult& result) {
  if (!result.analysis) {
    return {csv_text(result.name), "failed", "", "", "", "", "", csv_text(result.error)};
  }
  const auto number = [](std::optional<double> value) {
    return value ? std::format("{}", *value) : "";
  };
  const Analysis& analysis = *result.analysis;
  const OutputResult output = worst_output(analysis);
  return {csv_text(result.name),
          std::string(name_of(analysis.verdict.status)),
          std::to_string(analysis.samples),
          number(output.error.sqnr_db),
          number(output.error.cosine),
          number(output.agreement),
          csv_text(analysis.first_divergence.value_or("")),
          csv_text(join(lines_of(analysis.verdict), " "))};
}

/// A run that failed counts as broken.
Verdict verdict_of(const NamedResult& result) {
  return result.analysis ? result.analysis->verdict : Verdict{Status::broken, result.error};
}

}  // namespace

std::vector<outline::Section> summary_sections(std::span<const NamedResult> results) {
  outline::Section table{.title = counted(results.size(), "result"),
                         .columns = {{"Result", Content::name, true},
                                     {"Verdict", Content::words, true},
                                     {"SQNR", Content::number, true},
                                     {"Cosine"},
                                     {"Agreement"},
                                     {"First divergence", Content::name, true}},
                         .footnote = "The figures are those of each result's worst output."};
  outline::Section errors{.title = "Errors", .tone = Tone::bad};
  for (const NamedResult& result : results) {
    table.add_row(cells_of(result));
    if (!result.analysis) errors.items.push_back(result.name + ": " + result.error);
  }
  if (errors.items.empty()) return {table};
  return {table, errors};
}

std::string summary_csv(std::span<const NamedResult> results) {
  std::string text = "result,status,samples,sqnr_db,cosine,agreement,first_divergence,summary\n";
  for (const NamedResult& result : results) text += join(fields_of(result), ",") + "\n";
  return text;
}

std::string summary_json(std::span<const NamedResult> results, JsonDetail detail) {
  using Json = nlohmann::ordered_json;
  const NamedResult& worst = *std::ranges::max_element(
      results, {}, [](const NamedResult& result) { return verdict_of(result).status; });
  const Verdict verdict = verdict_of(worst);
  Json json = {
      {"format", kJsonFormat},
      {"verdict",
       {{"status", name_of(verdict.status)}, {"summary", worst.name + ": " + verdict.summary}}}};
  for (const auto& [name, analysis, error] : results) {
    json["results"].push_back(
        {{"name", name},
         {"error", analysis ? Json() : Json(error)},
         {"analysis", analysis ? Json::parse(to_json(*analysis, detail)) : Json()}});
  }
  return json.dump(detail == JsonDetail::summary ? 2 : -1, ' ', /*ensure_ascii=*/false,
                   Json::error_handler_t::replace);
}

}  // namespace quantscope::report
