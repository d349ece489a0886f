#pragma once

#include <string>
#include <string_view>
#include <vector>

// All text here is valid UTF-8.

namespace quantscope::tokenizer {

/// `form` is "NFC", "NFD", "NFKC" or "NFKD".
std::string in_normal_form(std::string_view text, std::string_view form);
/// Character by character, so a final sigma is not told apart.
std::string in_lower_case(std::string_view text);
std::string utf8_of(char32_t code);
std::vector<std::string_view> characters_of(std::string_view text);
/// In lower case and without punctuation, as a word error rate counts them. Each Chinese or
/// Japanese character is a word.
std::vector<std::string> words_of(std::string_view text);

}  // namespace quantscope::tokenizer
