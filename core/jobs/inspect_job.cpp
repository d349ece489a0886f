#include "core/jobs/inspect_job.h"

#include <algorithm>
#include <format>

#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/open_dump.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/inspect/inspect_parts.h"
#include "core/jobs/intake/om_model.h"
#include "core/jobs/json_text.h"
#include "core/jobs/report_job.h"
#include "core/report/report_files.h"
#include "core/samples/data_file.h"

namespace quantscope::jobs {
namespace {

/// A bundle under any name, or a folder that holds the results of a comparison and no dump.
bool holds_analysis(const Files& files, const std::string& path) {
  if (files.kind(path) == PathKind::file) {
    constexpr size_t kFirstEntry = 64;
    const std::string start = read_some(*files.open(path), 0, kFirstEntry);
    return extension(path) == ".qscope" ||
           (start.starts_with("PK") && start.find("manifest.json") != std::string::npos &&
            open_zip(files.open(path), path)->kind("analysis.json") == PathKind::file);
  }
  const auto may_be_result = [](const std::string& name) {
    return name.starts_with('.') || name.starts_with("run_") || name.starts_with("random_inputs") ||
           std::ranges::count(report::kReportFileNames, name) > 0 || extension(name) == ".csv";
  };
  return files.kind(join_path(path, report::kReportFileNames.front())) == PathKind::file &&
         std::ranges::all_of(files.list(path), may_be_result);
}

Inspection inspect_analysis(const Analysis& analysis, const std::string& path) {
  const auto& [status, summary] = analysis.verdict;
  const Provenance& provenance = analysis.provenance;
  Inspection inspection;
  add_list(inspection, std::format("{}: an analysis by Quantscope {}", path, provenance.version),
           {report::outline::subject_of(analysis),
            report::outline::headline_of(analysis) + ". " + summary,
            "`quantscope report` shows all of it."});
  add_list(inspection, "Warnings", analysis.warnings, report::outline::Tone::warning);
  inspection.json = json_text({{"kind", "bundle"},
                               {"path", path},
                               {"version", provenance.version},
                               {"reference", provenance.reference.file},
                               {"candidate", provenance.candidate.file},
                               {"samples", analysis.samples},
                               {"layers", analysis.layers.size()},
                               {"verdict", {{"status", name_of(status)}, {"summary", summary}}},
                               {"warnings", analysis.warnings}});
  return inspection;
}

Inspection in_a_word(const std::string& path, std::string_view kind, const std::string& what,
                     const std::string& use) {
  return {{{.title = path + ": " + what, .items = {use}}},
          json_text({{"kind", kind},
                     {"path", path},
                     {"notes", Json::array({"It is " + what + ".", use})},
                     {"warnings", Json::array()}})};
}

size_t count_images(const Files& files, const std::string& path) {
  const auto is_image = [](const std::string& name) {
    return kind_of_file(name) == FileKind::image;
  };
  return std::ranges::count_if(
      files.kind(path) == PathKind::folder ? files.list(path) : std::vector{path}, is_image);
}

/// Photos usually come with labels, which would pass for a tensor in text.
bool is_mostly_images(const Files& files, const std::string& path) {
  const size_t entries = files.kind(path) == PathKind::folder ? files.list(path).size() : 1;
  return 2 * count_images(files, path) > entries;
}

}  // namespace

void add_list(Inspection& inspection, std::string title, std::vector<std::string> items,
              report::outline::Tone tone) {
  if (items.empty()) return;
  inspection.sections.push_back(
      {.title = std::move(title), .items = std::move(items), .tone = tone});
}

Inspection run_inspect(const Files& files, const std::string& path,
                       std::span<const std::string> side_files) {
  if (files.kind(path) == PathKind::missing) {
    throw InputError(path, "no such file or folder", "Check the path");
  }
  const bool is_analysis = holds_analysis(files, path);
  const bool is_images = is_mostly_images(files, path);
  const bool is_compiled = is_om_model(files, path);
  if (!is_analysis && !is_images && !is_compiled && dumps::is_dump(files, path)) {
    return inspect_dump(dumps::open_dump(files, path, side_files));
  }
  if (!side_files.empty()) {
    throw InputError("--side-file " + side_files.front(), path + " is no dump", "Leave it out");
  }
  if (is_analysis) return inspect_analysis(load_analysis(files, path), path);
  if (is_images) {
    return in_a_word(path, "images", counted(count_images(files, path), "image"),
                     "Feed images to a model with --data.");
  }
  if (is_compiled) {
    return in_a_word(
        path, "om", "a model compiled for Huawei Ascend",
        "`quantscope compare` runs it through Huawei's tools, or says how to dump it.");
  }
  return inspect_model(load_model(files, path));
}

}  // namespace quantscope::jobs
