#include "core/dumps/formats/numbered_run.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/strings.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/paths.h"

namespace quantscope::dumps {
namespace {

std::optional<RunFile> locate(DumpFile& file, const std::string& top, std::string_view prefix) {
  std::string above;
  for (const std::string_view folder : split(parent_folder(file.path), '/')) {
    const std::string through = join_path(above, folder);
    if (const std::optional<size_t> number = number_after(prefix, folder)) {
      return RunFile{&file, above, std::string(folder), *number,
                     file.path.substr(through.size() + 1)};
    }
    above = through;
  }
  const std::optional<size_t> number = number_after(prefix, top);
  if (!number) return std::nullopt;
  return RunFile{&file, "", top, *number, file.path};
}

/// The folder to name in order to read it: a run's inputs may lie beside its "outputs".
std::string run_name(std::string_view place, const DumpListing& listing) {
  if (place.ends_with("/outputs")) place = parent_folder(place);
  return place.empty() ? listing.name : std::string(place);
}

}  // namespace

std::vector<RunFile> find_run(DumpListing& listing, Dump& dump, std::string_view folder_prefix,
                              std::string_view ending) {
  if (!dump.samples.empty()) return {};
  ByName<std::vector<RunFile>> places;
  for (DumpFile& file : listing.files) {
    if (file.taken || extension(file.path) != ending) continue;
    if (std::optional<RunFile> found = locate(file, listing.name, folder_prefix)) {
      places[found->above].push_back(std::move(*found));
    }
  }

  const bool has_device = std::ranges::any_of(
      places, [](const auto& place) { return !names_reference_run(place.first); });
  std::vector<RunFile> run;
  NameSet names;
  std::vector<std::string> others;
  for (const auto& [place, files] : places) {
    const auto is_known = [&](const RunFile& file) { return names.contains(file.rest); };
    const bool is_reference = has_device && names_reference_run(place);
    if (is_reference || std::ranges::any_of(files, is_known)) {
      others.push_back(run_name(place, listing));
      if (!is_reference) skip_run(dump, others.back());
      for (const RunFile& other : files) other.file->taken = true;
    } else {
      for (const RunFile& file : files) names.insert(file.rest);
      run.insert(run.end(), files.begin(), files.end());
    }
  }
  if (!others.empty()) note_choice(dump, run_name(run.front().above, listing), others);
  std::ranges::stable_sort(run, {}, &RunFile::number);
  return run;
}

}  // namespace quantscope::dumps
