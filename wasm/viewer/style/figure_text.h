#pragma once

#include <optional>
#include <string>

#include "core/report/outline.h"
#include "core/stats/figures.h"

namespace quantscope::viewer {

// Figures read as they do in the written report, with a dash for one that does not exist.

std::string text_of(const report::outline::Cell& cell);
std::string sqnr_text(const std::optional<ErrorFigures>& error);
/// By the figure that the verdict goes by, such as a language model's KL divergence.
std::string impact_text(const Analysis& analysis, const std::optional<ErrorFigures>& impact);
std::string figure_text(std::optional<double> number);
/// "+3.2 dB". Past an exact or a non-finite side there is no number to give.
std::string gain_text(std::optional<double> gain_db);
std::string range_text(const std::optional<Range>& range);

}  // namespace quantscope::viewer
