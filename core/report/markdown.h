#pragma once

#include <string>

#include "core/analysis/analysis.h"

namespace quantscope {

/// The written report in GitHub's Markdown, short enough to paste into a pull request.
std::string markdown_report(const Analysis& analysis);

}  // namespace quantscope
