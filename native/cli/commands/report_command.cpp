#include <array>

#include "core/analysis/redact.h"
#include "core/base/error.h"
#include "core/jobs/page_job.h"
#include "core/jobs/report_job.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/gates.h"
#include "native/platform/output_folder.h"

namespace quantscope::native {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view name;
  std::string_view file;  ///< in a folder; the first with an extension is what that stands for
};

constexpr auto kFormats = std::to_array<Format>({{"html", "report.html"},
                                                 {"md", "report.md"},
                                                 {"text", "report.txt"},
                                                 {"json", "analysis.json"},
                                                 {"csv", "layers.csv"},
                                                 {"xslim", "graphwise_report.md"},
                                                 {"msprobe", "result.csv"},
                                                 {"map", "map.csv"},
                                                 {"qscope", "analysis.qscope"}});

bool names_folder(const std::string& path) {
  return path.ends_with('/') || DiskFiles().kind(path) == PathKind::folder;
}

std::string format_of(const config::ReportArguments& arguments) {
  if (arguments.format) return *arguments.format;
  if (!arguments.output) return arguments.common.json ? "json" : "text";
  if (names_folder(*arguments.output)) return "html";
  for (const Format& format : kFormats) {
    if (extension(format.file) == extension(*arguments.output)) return std::string(format.name);
  }
  throw InputError("-o " + *arguments.output, "its extension names no format",
                   "End it in .html, .md, .txt, .json, .csv or .qscope, or give --format");
}

void write(const std::string& output, const std::string& format, const jobs::Report& report,
           const DiskFiles& inputs) {
  fs::path path = output;
  if (names_folder(output)) {
    const fs::path usual = std::ranges::find(kFormats, format, &Format::name)->file;
    path /= report.results.size() == 1 ? usual.string() : "summary" + usual.extension().string();
  }
  std::error_code ignored;
  if (fs::exists(path, ignored)) {
    if (!fs::is_regular_file(path, ignored)) {
      throw InputError(path.string(), "it is not a regular file", "Leave out -o to print");
    }
    if (format == "map" && read_all(*DiskFiles().open(path)) != report.content) {
      throw InputError(path.string(), "it exists, and may hold your edits", "Give -o another name");
    }
    path = fs::canonical(path, ignored);  // a link stays one
  }
  OutputFolder(path.has_parent_path() ? path.parent_path() : ".")
      .write({{path.filename(), report.content}}, inputs);
}

/// Those in the site's folder that are no part of it.
std::vector<std::string> other_bundles(const std::string& folder,
                                       const std::vector<NamedBytes>& site, const Files& files) {
  std::vector<std::string> paths;
  if (files.kind(folder) != PathKind::folder) return paths;
  for (const std::string& name : files.list(folder)) {
    if (extension(name) == ".qscope" && std::ranges::count(site, name, &NamedBytes::name) == 0)
      paths.push_back(join_path(folder, name));
  }
  return paths;
}

void write_site(const std::string& output, const jobs::Report& report, bool with_samples,
                const DiskFiles& inputs, Caller& caller) {
  const OutputFolder folder(output);
  for (const NamedBytes& file : report.site) {
    const std::string path = folder.path() / file.name;
    if (extension(path) == ".html") jobs::refuse_foreign_page(DiskFiles(), path);
  }
  const std::vector<std::string> others = other_bundles(output, report.site, inputs);
  for (const std::string& path : others) {
    if (with_samples || is_free_of_samples(jobs::load_analysis(DiskFiles(), path))) continue;
    throw InputError(path,
                     "it is not in the site's index, but would be published with the samples that "
                     "it holds",
                     "Move it and its page out of the folder, or add --with-samples");
  }
  folder.write(report.site, inputs);
  for (const std::string& path : others)
    caller.tell(path + " is not in the site's index, but is still in its folder.");
}

}  // namespace

bool run_command(const config::ReportArguments& arguments, Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  const DiskFiles files(caller.files_in_memory());
  const Gates gates(common, files);
  const JsonDetail detail = common.detail ? JsonDetail::full : JsonDetail::summary;
  jobs::ReportRequest request{arguments.bundles, format_of(arguments), detail};
  if (common.json && request.format != "json" && !arguments.output) {
    throw InputError("--json", "--format " + request.format + " would be printed too",
                     "Send that to a file with -o");
  }
  if (common.detail && !common.json && request.format != "json") {
    throw InputError("--detail", "it requires --json", "Add that, or leave it out");
  }
  if (!arguments.output && (request.format == "site" || request.format == "qscope")) {
    throw InputError("--format " + request.format, "it cannot be printed",
                     "Say where it goes with -o");
  }
  request.redact = common.redact;
  request.with_samples = arguments.with_samples;
  const bool is_site = request.format == "site";
  const bool embeds_viewer = is_site || (request.format == "html" && request.bundles.size() == 1);
  if (embeds_viewer) request.viewer = caller.viewer();
  if (!arguments.output) request.style = caller.style();

  const jobs::Report report = jobs::run_report(request, files);
  if (!arguments.output) {
    caller.print(report.content);
  } else {
    is_site ? write_site(*arguments.output, report, request.with_samples, files, caller)
            : write(*arguments.output, request.format, report, files);
    request.format = "json";
    request.with_samples = false;
    if (common.json) caller.print(jobs::run_report(request, files).content);
  }
  if (embeds_viewer && request.viewer.empty()) caller.tell(kNoViewer);

  bool passed = true;
  for (const report::NamedResult& result : report.results) {
    caller.receive(*result.analysis, {});
    passed &= gates.pass(*result.analysis, caller, report.results.size() > 1 ? result.name : "");
  }
  return passed;
}

}  // namespace quantscope::native
