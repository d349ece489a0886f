#include "core/report/report_files.h"

#include <string>
#include <utility>

#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/io/text.h"
#include "core/report/formats/csv.h"
#include "core/report/formats/html.h"
#include "core/report/formats/markdown.h"

namespace quantscope::report {
namespace {

constexpr std::string_view kReportMarker = "<!--quantscope:report-->";
constexpr std::string_view kBundleMarker = "<!--quantscope:bundle-->";
constexpr std::string_view kBaselineMarker = "<!--quantscope:baseline-->";

void fill(std::string& page, std::string_view marker, std::string_view content) {
  const size_t at = page.find(marker);
  if (at == std::string::npos) {
    throw InputError("viewer.html", "it lacks the marker " + std::string(marker),
                     "Build the page again, with ./dev build");
  }
  page.replace(at, marker.size(), content);
}

}  // namespace

std::string report_page(const Analysis& analysis, std::string_view bundle, std::string_view viewer,
                        PageExtras extras) {
  if (viewer.empty()) return html_document(analysis, extras.index);
  std::string page(viewer);
  fill(page, kBundleMarker, to_base64(bundle));
  if (!extras.baseline.empty()) fill(page, kBaselineMarker, to_base64(extras.baseline));
  fill(page, kReportMarker, html_report(analysis, extras.index));
  return page;
}

std::vector<NamedBytes> report_files(const Analysis& analysis, std::string_view viewer) {
  const auto [bundle_name, html_name, markdown_name, csv_name] = kReportFileNames;
  std::string bundle = write_bundle(analysis);
  std::string html = report_page(analysis, bundle, viewer);
  std::vector<NamedBytes> files = {{std::string(bundle_name), std::move(bundle)},
                                   {std::string(html_name), std::move(html)},
                                   {std::string(markdown_name), markdown_report(analysis)},
                                   {std::string(csv_name), layers_csv(analysis)}};
  if (!analysis.map.empty()) files.push_back({std::string(kMapFileName), map_csv(analysis)});
  if (analysis.target) files.push_back({"audit.csv", audit_csv(analysis)});
  return files;
}

}  // namespace quantscope::report
