#pragma once

#include <string>
#include <string_view>

#include "core/base/files.h"

namespace quantscope {

/// A text file as UTF-8 with "\n" line ends, whether it was saved as UTF-8, UTF-16 or Windows-1252,
/// with or without a byte order mark. Refuses a binary file; `name` is what the error calls it.
std::string read_text(const File& file, std::string_view name);

/// Likewise, of a config, which is never large.
std::string read_config(const File& file, std::string_view name);

/// Whether a text that starts with these bytes was saved as UTF-16.
bool is_utf16(std::string_view start);

}  // namespace quantscope
