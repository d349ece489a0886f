#include "wasm/viewer/style/figure_text.h"

#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/report/cells.h"
#include "core/report/language_sections.h"

namespace quantscope::viewer {

std::string text_of(const report::outline::Cell& cell) {
  return cell.text.empty() ? "–" : cell.text;
}

std::string sqnr_text(const std::optional<ErrorFigures>& error) {
  return text_of(report::outline::error_cell(error.value_or(ErrorFigures{})));
}

std::string impact_text(const Analysis& analysis, const std::optional<ErrorFigures>& impact) {
  return impact ? text_of(report::outline::score_cell(analysis, *impact)) : sqnr_text(impact);
}

std::string figure_text(std::optional<double> number) {
  const bool is_in_thousands = number && std::abs(*number) >= 999.5 && std::abs(*number) < 1e6;
  return is_in_thousands ? std::format("{:.0f}", *number)
                         : text_of(report::outline::number_cell(number));
}

std::string gain_text(std::optional<double> gain_db) {
  if (!gain_db) return text_of({});
  if (std::abs(*gain_db) > kMaxSqnrDb / 2) return *gain_db > 0 ? "far better" : "far worse";
  return (*gain_db >= 0.05 ? "+" : "") + decibels(*gain_db);
}

std::string range_text(const std::optional<Range>& range) {
  return range ? figure_text(range->min) + " to " + figure_text(range->max) : text_of({});
}

}  // namespace quantscope::viewer
