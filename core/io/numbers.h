#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "core/base/files.h"

namespace quantscope::inline io {

/// `whole` says that the number was written with neither a point nor an exponent.
using NumberVisitor = std::function<void(double value, bool whole)>;

/// The numbers in a text file of any size, after its first `header_lines` lines. Blanks, commas,
/// semicolons and brackets part them, and # starts a comment. Infinity and NaN count as numbers;
/// any other word is refused. `name` is what errors call the file.
void for_each_number(const File& file, std::string_view name, size_t header_lines,
                     const NumberVisitor& visit);

}  // namespace quantscope::inline io
