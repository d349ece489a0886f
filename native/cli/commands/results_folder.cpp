#include "native/cli/commands/results_folder.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/jobs/report_job.h"
#include "core/report/report_files.h"

namespace quantscope::native {
namespace {

/// Without counting as an input of the run. Nothing if it cannot be read.
std::optional<std::string> content_of(const std::string& path) {
  try {
    return read_all(*DiskFiles().open(path));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

ResultsFolder::ResultsFolder(const std::filesystem::path& path,
                             const config::CompareRequest& request, DiskFiles& files)
    : folder_(path),
      files_(files),
      has_results_(holds(report::kReportFileNames.front())),
      follows_map_(same_file(path / report::kMapFileName, request.map)) {
  std::vector inputs = {request.reference, request.candidate, request.data.labels,
                        request.model,     request.map,       request.data.aipp};
  inputs.insert(inputs.end(), request.side_files.begin(), request.side_files.end());
  for (const std::string& input : inputs) {
    if (files.kind(input) == PathKind::file) files.open(input);
  }
  const bool in_dump = folder_.lies_in(request.reference) || folder_.lies_in(request.candidate);
  for (const std::string_view name : report::kReportFileNames) {
    if (has_results_) files.hide(path / name);
    if (!has_results_ && in_dump && holds(name)) files.open(path / name);
    folder_.refuse_inputs(name, files);
  }
  if (has_results_ || follows_map_) files.hide(path / report::kMapFileName);
}

bool ResultsFolder::holds(std::string_view name) const {
  return files_.kind(path() / name) != PathKind::missing;
}

/// The bundle beside it tells what the last run wrote.
bool ResultsFolder::map_is_as_written() const {
  try {
    return content_of(path() / report::kMapFileName) ==
           jobs::run_report({.bundles = {path()}, .format = "map"}, DiskFiles()).content;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<std::string> ResultsFolder::write(const Analysis& analysis, std::string_view viewer,
                                              std::optional<std::string> random_inputs) const {
  std::vector<std::string> remarks;
  std::vector<NamedBytes> results = report::report_files(analysis, viewer);
  const auto map = std::ranges::find(results, report::kMapFileName, &NamedBytes::name);
  if (map != results.end() && holds(report::kMapFileName) &&
      (follows_map_ || !map_is_as_written())) {
    results.erase(map);
    remarks.push_back(std::format(
        "Left {} as it is{}. 'quantscope report {} --format map' prints this run's map.",
        (path() / report::kMapFileName).string(),
        follows_map_ ? "" : ", as it may hold your edits; give it with --map to use them",
        path().string()));
  }
  if (random_inputs) {
    std::string name = "random_inputs.npz";
    for (size_t copy = 2; holds(name) && content_of(path() / name) != random_inputs; ++copy) {
      name = std::format("random_inputs_{}.npz", copy);
    }
    if (!holds(name)) results.push_back({name, std::move(*random_inputs)});
    remarks.push_back("Saved the random inputs. Use them again with --data " +
                      (path() / name).string());
  }
  folder_.write(results, files_);
  return remarks;
}

}  // namespace quantscope::native
