#include "core/jobs/report_job.h"

#include <algorithm>

#include "core/analysis/bundle.h"
#include "core/analysis/redact.h"
#include "core/base/error.h"
#include "core/graph/operators.h"
#include "core/report/formats/csv.h"
#include "core/report/formats/html.h"
#include "core/report/formats/markdown.h"
#include "core/report/formats/msprobe_csv.h"
#include "core/report/formats/site.h"
#include "core/report/formats/xslim_report.h"
#include "core/report/report_files.h"

namespace quantscope::jobs {
namespace {

std::string report_file(const report::NamedResult& result, std::string_view name,
                        std::string_view viewer) {
  std::vector<NamedBytes> files = report::report_files(*result.analysis, viewer);
  const auto found = std::ranges::find(files, name, &NamedBytes::name);
  if (found == files.end()) {
    throw InputError(result.name, "it has no " + std::string(name) + ", as it compares no dump",
                     "Choose another --format");
  }
  return std::move(found->bytes);
}

std::string msprobe_table(const report::NamedResult& result) {
  if (is_free_of_samples(*result.analysis)) {
    throw InputError(result.name, "msprobe's figures are among what redacting leaves out",
                     "Choose another --format");
  }
  const std::vector<LayerResult>& layers = result.analysis->layers;
  if (std::ranges::none_of(layers, [](auto& layer) { return layer.first_sample.has_value(); })) {
    throw InputError(result.name, "it holds none of msprobe's figures",
                     "Run the comparison again with this version");
  }
  return report::msprobe_csv(*result.analysis);
}

std::string render(const report::NamedResult& result, const ReportRequest& request) {
  const Analysis& analysis = *result.analysis;
  const std::string& format = request.format;
  if (format == "html") return report_file(result, "report.html", request.viewer);
  if (format == "map") return report_file(result, report::kMapFileName, "");
  if (format == "qscope") return write_bundle(analysis);
  if (format == "md") return report::markdown_report(analysis);
  if (format == "csv") return report::layers_csv(analysis);
  if (format == "json") return to_json(analysis, request.detail) + "\n";
  if (format == "xslim") return report::xslim_report(analysis);
  if (format == "msprobe") return msprobe_table(result);
  return report::terminal_report(analysis, request.style);
}

std::string summarize(std::span<const report::NamedResult> results, const ReportRequest& request) {
  const std::string& format = request.format;
  if (format == "html") return report::html_document("summary", report::summary_sections(results));
  if (format == "md") return report::markdown_report("summary", report::summary_sections(results));
  if (format == "csv") return report::summary_csv(results);
  if (format == "json") return report::summary_json(results, request.detail) + "\n";
  if (format == "text")
    return report::terminal_report(report::summary_sections(results), request.style);
  throw InputError("--format " + format, "it shows one analysis, and several are given",
                   "Name one bundle at a time");
}

}  // namespace

Analysis load_analysis(const Files& files, const std::string& path) {
  if (files.kind(path) != PathKind::folder) return read_bundle(files.open(path), path);
  const std::string bundle = join_path(path, report::kReportFileNames.front());
  if (files.kind(bundle) != PathKind::file) {
    throw InputError(path, "the folder holds no analysis.qscope",
                     "Name a folder that `quantscope compare -o DIR` wrote, or its bundle");
  }
  return read_bundle(files.open(bundle), bundle);
}

Report run_report(const ReportRequest& request, const Files& files) {
  if (!is_one_of(request.format, {"text", "html", "md", "csv", "json", "xslim", "msprobe", "map",
                                  "qscope", "site"})) {
    throw InputError("--format " + request.format, "there is no such format",
                     "Use text, html, md, csv, json, xslim, msprobe, map, qscope or site");
  }
  if (request.with_samples && (request.redact || request.format != "site")) {
    throw InputError("--with-samples",
                     request.redact ? "--redact leaves the samples out"
                                    : "it is for --format site, as the others keep the samples",
                     "Leave it out");
  }
  Report report;
  for (const std::string& path : request.bundles) {
    Analysis analysis = load_analysis(files, path);
    report.results.push_back({path, request.redact ? redacted(analysis) : std::move(analysis)});
  }
  if (request.format == "site") {
    std::vector<report::NamedResult> published;
    for (const report::NamedResult& result : report.results) {
      published.push_back({result.name, request.with_samples ? *result.analysis
                                                             : without_samples(*result.analysis)});
    }
    report.site = report::site_files(std::move(published), request.viewer);
    return report;
  }
  report.content = report.results.size() == 1 ? render(report.results.front(), request)
                                              : summarize(report.results, request);
  return report;
}

}  // namespace quantscope::jobs
