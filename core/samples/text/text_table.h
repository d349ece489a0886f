// Tables whose cells are sentences. Unlike in a list of files, a row may start with #, an
// apostrophe quotes nothing, and a cell may have several lines.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/io/table.h"

namespace quantscope::inline samples {

/// The rows of a tsv or csv file, all with as many cells. Title rows above the table and empty rows
/// are left out. Throws InputError for any other row that does not fit.
std::vector<TableRow> read_text_table(std::string_view text, const std::string& path);

}  // namespace quantscope::inline samples
