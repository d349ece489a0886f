#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace quantscope::report {

/// Valid UTF-8 on one line that cannot steer a terminal or reverse the text around it. Tabs and
/// line breaks become spaces; other controls and stray bytes become U+FFFD.
std::string printable(std::string_view text);

// These take printable text, and count in terminal columns: two for a Chinese character.

size_t display_width(std::string_view text);
/// With an ellipsis for its middle, as names differ at their ends.
std::string shortened(std::string_view text, size_t width);
/// Likewise for a column of names. Those that would read alike keep the part in which they differ.
std::vector<std::string> shortened_apart(const std::vector<std::string>& names, size_t width);
/// Breaks at spaces, and inside a word only if that is wider than a line.
std::vector<std::string> wrapped(std::string_view text, size_t width);

/// A bar that is `share` of `width` columns long, to an eighth of a column.
std::string block_bar(double share, size_t width);

}  // namespace quantscope::report
