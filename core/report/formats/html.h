#pragma once

#include <span>
#include <string>

#include "core/report/outline.h"

namespace quantscope::report {

/// In the head of every document, so that we can tell our own files from the user's.
inline constexpr std::string_view kGeneratorMark = R"(name="generator" content="Quantscope")";

/// The written report as an HTML fragment without scripts. It brings its own style sheet, whose
/// classes all start with "qs-". The verdict is the element with data-testid="verdict". It links to
/// `index`, a list of reports, if that is given.
std::string html_report(const Analysis& analysis, std::string_view index = {});

/// The same as a document of its own.
std::string html_document(const Analysis& analysis, std::string_view index = {});
std::string html_document(std::string_view subject, std::span<const outline::Section> sections);

}  // namespace quantscope::report
