// Tables whose cells are sentences. Unlike in a list of files, a row may start with #, an
// apostrophe quotes nothing, and a cell may have several lines.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/io/table.h"
#include "core/samples/remarks.h"

namespace quantscope::inline samples {

/// Whether a cell has too many words for a heading.
bool has_a_sentence(const TableRow& row);

/// The rows of a tsv or csv file, all with as many cells. Empty rows are left out, and with a note
/// also totals and the titles above the table. Throws InputError for any other row that does not
/// fit.
std::vector<TableRow> read_text_table(std::string_view text, const std::string& path,
                                      bool (*is_heading)(std::string_view), Remarks& remarks);

}  // namespace quantscope::inline samples
