#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"
#include "core/io/archives/zip.h"
#include "core/report/formats/terminal.h"
#include "core/report/summary.h"

namespace quantscope::jobs {

/// `quantscope report`.
struct ReportRequest {
  std::vector<std::string> bundles;  ///< or the folders that hold them; several give a summary
  std::string format = "text";
  JsonDetail detail = JsonDetail::summary;
  report::TerminalStyle style;
  std::string viewer;  ///< as `report_page` takes it
  bool redact = false;
  bool with_samples = false;  ///< in a site
};

struct Report {
  std::vector<report::NamedResult> results;
  std::string content;
  std::vector<NamedBytes> site;  ///< in place of the content, for the format "site"
};

// These throw InputError.

/// Of a bundle, or of the folder that `compare -o` wrote.
Analysis load_analysis(const Files& files, const std::string& path);
Report run_report(const ReportRequest& request, const Files& files);

}  // namespace quantscope::jobs
