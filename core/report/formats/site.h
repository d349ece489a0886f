#pragma once

#include <string_view>
#include <vector>

#include "core/io/archives/zip.h"
#include "core/report/summary.h"

namespace quantscope::report {

inline constexpr std::string_view kSiteIndexName = "index.html";

/// A static site: an index, and a page and a bundle for each result. Every link is relative. The
/// results are named by their paths, and all have an analysis. `viewer` is as for `report_page`.
std::vector<NamedBytes> site_files(std::vector<NamedResult> results, std::string_view viewer);

}  // namespace quantscope::report
