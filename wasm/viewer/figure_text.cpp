#include "wasm/viewer/figure_text.h"

#include "core/report/cells.h"

namespace quantscope {

std::string text_of(const outline::Cell& cell) { return cell.text.empty() ? "–" : cell.text; }

std::string sqnr_text(const std::optional<ErrorFigures>& error) {
  return text_of(outline::error_cell(error.value_or(ErrorFigures{})));
}

std::string figure_text(std::optional<double> number) {
  return text_of(outline::number_cell(number));
}

std::string range_text(const std::optional<Range>& range) {
  return range ? figure_text(range->min) + " to " + figure_text(range->max) : text_of({});
}

}  // namespace quantscope
