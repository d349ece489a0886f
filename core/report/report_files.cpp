#include "core/report/report_files.h"

#include <cstdint>
#include <string>
#include <utility>

#include "core/analysis/bundle.h"
#include "core/base/error.h"
#include "core/report/csv.h"
#include "core/report/html.h"
#include "core/report/markdown.h"

namespace quantscope::report {
namespace {

constexpr std::string_view kReportMarker = "<!--quantscope:report-->";
constexpr std::string_view kBundleMarker = "<!--quantscope:bundle-->";

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) {
      bits = bits << 8 | (i < group.size() ? static_cast<uint8_t>(group[i]) : 0);
    }
    for (size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 0x3F] : '=';
    }
  }
  return text;
}

void fill(std::string& page, std::string_view marker, std::string_view content) {
  const size_t at = page.find(marker);
  if (at == std::string::npos) {
    throw InputError("viewer.html", "it lacks the marker " + std::string(marker),
                     "Build the page again, with ./dev build");
  }
  page.replace(at, marker.size(), content);
}

}  // namespace

std::string report_page(const Analysis& analysis, std::string_view bundle,
                        std::string_view viewer) {
  if (viewer.empty()) return html_document(analysis);
  std::string page(viewer);
  fill(page, kBundleMarker, base64(bundle));
  fill(page, kReportMarker, html_report(analysis));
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
