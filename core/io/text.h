#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/files.h"

namespace quantscope::inline io {

/// A Unicode text file as UTF-8 with "\n" line ends. Refuses any other encoding, and a binary file;
/// `name` is what the error calls it.
std::string read_text(const File& file, std::string_view name);

/// Likewise, of a config, which is never large.
std::string read_config(const File& file, std::string_view name);

/// As much of its first `bytes` as decodes, to recognize a format by. Empty for a binary file.
std::string read_text_start(const File& file, size_t bytes);

bool is_utf8(std::string_view text);

struct Character {
  std::string_view bytes;
  std::optional<char32_t> code;  ///< nothing for a byte that is not part of valid UTF-8
};
/// Of a text in UTF-8, which must not be empty.
Character first_character(std::string_view text);

/// With padding, and without line breaks.
std::string to_base64(std::string_view bytes);
/// As many bytes as decode.
std::string from_base64(std::string_view text);

/// Whether a text that starts with these bytes is UTF-16 or UTF-32, and so cannot be scanned as it
/// is.
bool has_wide_characters(std::string_view start);

}  // namespace quantscope::inline io
