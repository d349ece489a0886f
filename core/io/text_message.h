#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace quantscope::inline io {

/// A field of a message in protobuf's text format, which the lite runtime cannot read.
struct TextField {
  std::string name;
  std::string value;  ///< without its quotes; empty for a message
  size_t line = 0;
  std::vector<TextField> fields;

  /// The first of that name, or null.
  const TextField* find(std::string_view field) const;
};

/// The whole text as one message. A list becomes a field for each value. Throws InputError.
TextField parse_text_message(std::string_view text, const std::string& path);

/// As a string of that format.
std::string text_literal(std::string_view text);

}  // namespace quantscope::inline io
