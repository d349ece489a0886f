#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope::inline base {

/// ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);
/// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
/// "1 sample", "2 samples".
std::string counted(uint64_t count, std::string_view noun);

/// The candidate that the fewest edits turn the word into, whatever the case. Empty if there is
/// none.
std::string closest_word(std::string_view word, std::span<const std::string> candidates);

/// The whole text as a number, blanks aside. Infinity and NaN are refused.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

}  // namespace quantscope::inline base
