#include "core/report/formats/site.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "core/analysis/bundle.h"
#include "core/analysis/changes.h"
#include "core/base/strings.h"
#include "core/io/natural_order.h"
#include "core/report/formats/html.h"
#include "core/report/report_files.h"

namespace quantscope::report {
namespace {

constexpr std::string_view kExtension = ".qscope";
/// In the table of `summary_sections`.
constexpr int kVerdictColumn = 1;

/// `compare -o` calls every bundle the same, so there the folder tells them apart.
std::string title_of(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  std::string_view name = file_name(path);
  const std::string_view folder = file_name(parent_folder(path));
  if (name == kReportFileNames.front() && !folder.empty() && !folder.starts_with('.'))
    name = folder;
  if (name.ends_with(kExtension)) name.remove_suffix(kExtension.size());
  return std::string(name);
}

/// A file name that needs no escaping in an address, that Jekyll does not hide, and that no other
/// equals on a disk that ignores case.
std::string stem_for(std::string_view title, std::set<std::string>& taken) {
  constexpr size_t kLongest = 80;
  std::string plain;
  for (const char letter : lower_case(title.substr(0, kLongest))) {
    const bool is_word = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    const bool joins = !plain.empty() && (letter == '_' || letter == '.');
    if (is_word || joins) {
      plain += letter;
    } else if (!plain.empty() && !plain.ends_with('-')) {
      plain += '-';
    }
  }
  if (plain.ends_with('-')) plain.pop_back();
  if (plain.empty()) plain = "report";
  std::string stem = plain;
  for (size_t copy = 2; !taken.insert(stem).second; ++copy)
    stem = std::format("{}-{}", plain, copy);
  return stem;
}

/// To see a result beside the last one before it that is of the same model.
outline::Cell changes_cell(std::span<const NamedResult> results, std::span<const std::string> stems,
                           size_t index) {
  for (size_t earlier = index; earlier-- > 0;) {
    if (!are_of_one_model(*results[earlier].analysis, *results[index].analysis)) continue;
    return {.text = "since " + title_of(results[earlier].name),
            .link = std::format("{}.html?baseline={}{}#view=changes", stems[index], stems[earlier],
                                kExtension)};
  }
  return {};
}

/// A shell lists v10 before v2. Results whose names differ in their numbers alone are sorted by
/// those, and the others keep their places.
void sort_versions(std::vector<NamedResult>& results) {
  std::map<std::string, std::vector<size_t>> series;
  for (size_t at = 0; at < results.size(); ++at) {
    std::string words = results[at].name;
    std::erase_if(words, [](char letter) { return letter >= '0' && letter <= '9'; });
    series[words].push_back(at);
  }
  for (const auto& [words, places] : series) {
    const auto result_at = [&](size_t at) -> NamedResult& { return results[at]; };
    std::ranges::stable_sort(places | std::views::transform(result_at), NaturalOrder(),
                             &NamedResult::name);
  }
}

}  // namespace

std::vector<NamedBytes> site_files(std::vector<NamedResult> results, std::string_view viewer) {
  sort_versions(results);
  std::vector<outline::Section> index = summary_sections(results);
  std::vector<outline::Column>& columns = index.front().columns;
  outline::Column subjects{"Candidate", outline::Content::words};
  outline::Column samples{"Samples", outline::Content::number};
  outline::Column headlines{"Summary", outline::Content::name};
  outline::Column changes{"Changes", outline::Content::name};
  outline::Column bundles{"Bundle", outline::Content::words};

  std::vector<NamedBytes> files;
  std::vector<std::string> stems;
  std::set<std::string> taken = {"index"};
  for (size_t i = 0; i < results.size(); ++i) {
    const Analysis& analysis = *results[i].analysis;
    const std::string title = title_of(results[i].name);
    const std::string& stem = stems.emplace_back(stem_for(title, taken));
    NamedBytes bundle = {stem + std::string(kExtension), write_bundle(analysis)};
    files.push_back(
        {stem + ".html", report_page(analysis, bundle.bytes, viewer, {.index = kSiteIndexName})});
    columns.front().cells[i] = {.text = title.empty() ? stem : title, .link = files.back().name};
    const bool is_alone = analysis.verdict.status == Status::unmeasured;
    subjects.cells.push_back(
        {(is_alone ? analysis.provenance.reference : analysis.provenance.candidate).file});
    samples.cells.push_back({is_alone ? "" : std::to_string(analysis.samples)});
    const std::string& summary = analysis.verdict.summary;
    headlines.cells.push_back({summary.substr(0, summary.find('\n'))});
    changes.cells.push_back(viewer.empty() ? outline::Cell() : changes_cell(results, stems, i));
    bundles.cells.push_back({.text = "download", .link = bundle.name});
    files.push_back(std::move(bundle));
  }
  columns.insert(columns.begin() + kVerdictColumn + 1, std::move(headlines));
  columns.insert(columns.begin() + 1, {std::move(subjects), std::move(samples)});
  if (!std::ranges::all_of(changes.cells, &std::string::empty, &outline::Cell::text)) {
    columns.push_back(std::move(changes));
  }
  columns.push_back(std::move(bundles));
  files.push_back({std::string(kSiteIndexName), html_document("reports", index)});
  return files;
}

}  // namespace quantscope::report
