#include "core/tokenizer/unicode.h"

#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <new>

#include "core/io/text.h"
#include "core/tokenizer/regex.h"

namespace quantscope::tokenizer {

std::string in_normal_form(std::string_view text, std::string_view form) {
  const int options = UTF8PROC_STABLE |
                      (form.ends_with('C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                      (form.starts_with("NFK") ? UTF8PROC_COMPAT : 0);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, decltype(&std::free)> owner(bytes, std::free);
  if (size < 0) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)};
}

std::string in_lower_case(std::string_view text) {
  std::string lower;
  for (const std::string_view character : characters_of(text)) {
    const char32_t code = first_character(character).code.value_or(U'\uFFFD');
    lower += utf8_of(static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code))));
    // The one letter whose lower case is two characters.
    if (code == U'\u0130') lower += "\u0307";
  }
  return lower;
}

std::string utf8_of(char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  return {bytes.begin(), bytes.begin() + size};
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.push_back(first_character(text).bytes);
  return characters;
}

std::vector<std::string> words_of(std::string_view text) {
  static const Regex kMark(R"(\p{P})");
  static const Regex kWord(
      R"([\p{Han}\p{Hiragana}\p{Katakana}]|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+)");
  const std::string plain = kMark.replace(in_lower_case(text), "");
  const std::vector<std::string_view> words = kWord.matches(plain);
  return {words.begin(), words.end()};
}

}  // namespace quantscope::tokenizer
