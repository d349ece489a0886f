#pragma once

#include <optional>
#include <string>

#include "core/report/outline.h"
#include "core/stats/figures.h"

namespace quantscope {

// Figures read as they do in the written report, with a dash for one that does not exist.

std::string text_of(const outline::Cell& cell);
std::string sqnr_text(const std::optional<ErrorFigures>& error);
std::string figure_text(std::optional<double> number);
std::string range_text(const std::optional<Range>& range);

}  // namespace quantscope
