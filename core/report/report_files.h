#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/io/archives/zip.h"

namespace quantscope::report {

inline constexpr std::array<std::string_view, 4> kReportFileNames = {
    "analysis.qscope", "report.html", "report.md", "layers.csv"};
/// Joins them if the candidate is a dump.
inline constexpr std::string_view kMapFileName = "map.csv";

/// What a report may have besides its analysis.
struct PageExtras {
  std::string_view baseline;  ///< the bundle of an earlier analysis, for the Changes view
  std::string_view index;     ///< the address of a list of reports, to link back to
};

/// One HTML file with the analysis's `bundle` in it. `viewer` is the content of the built
/// viewer.html; if it is empty, the file holds the written report alone.
std::string report_page(const Analysis& analysis, std::string_view bundle, std::string_view viewer,
                        PageExtras extras = {});

/// The files of an output folder.
std::vector<NamedBytes> report_files(const Analysis& analysis, std::string_view viewer);

}  // namespace quantscope::report
