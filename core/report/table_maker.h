#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "core/report/outline.h"

namespace quantscope::report::outline {

inline constexpr bool kEssential = true;

/// Makes a table column by column, from the first `limit` of its rows.
template <typename Row>
class TableMaker {
 public:
  TableMaker(std::string title, std::vector<const Row*> rows, size_t limit)
      : section_{.title = std::move(title)}, rows_(std::move(rows)) {
    if (rows_.size() <= limit) return;
    section_.title += std::format(" ({} of {})", limit, rows_.size());
    rows_.resize(limit);
  }

  /// Leaves out a column in which every cell is empty.
  void add(std::string heading, Content content, auto cell_of, bool essential = false) {
    Column column{std::move(heading), content, essential};
    for (const Row* row : rows_) column.cells.push_back(Cell{cell_of(*row)});
    if (std::ranges::all_of(column.cells, &std::string::empty, &Cell::text)) return;
    for (Cell& cell : column.cells) {
      if (cell.text.empty()) cell.text = "–";
    }
    section_.columns.push_back(std::move(column));
  }

  Section appendix(std::string footnote = {}) {
    section_.appendix = true;
    return finish(std::move(footnote));
  }

  Section finish(std::string footnote = {}) {
    section_.footnote = std::move(footnote);
    return std::move(section_);
  }

 private:
  Section section_;
  std::vector<const Row*> rows_;
};

template <typename Row>
std::vector<const Row*> in_order(const std::vector<Row>& rows) {
  std::vector<const Row*> pointers;
  pointers.reserve(rows.size());
  for (const Row& row : rows) pointers.push_back(&row);
  return pointers;
}

}  // namespace quantscope::report::outline
