#pragma once

#include <span>
#include <string>

#include "core/report/outline.h"

namespace quantscope::report {

/// The user's text, escaped so that it stays text in a paragraph or a table's cell.
std::string markdown_text(std::string_view raw);

/// The written report in GitHub's Markdown, short enough to paste into a pull request.
std::string markdown_report(const Analysis& analysis);
std::string markdown_report(std::string_view subject, std::span<const outline::Section> sections);

}  // namespace quantscope::report
