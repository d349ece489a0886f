#include "core/tokenizer/steps.h"

#include <nlohmann/json.hpp>

#include <format>

#include "core/tokenizer/unicode.h"

namespace quantscope::tokenizer {

Regex pattern_in(const Json& section) {
  const Json& pattern = section.at("pattern");
  return pattern.contains("String") ? Regex::literal(text_in(pattern, "String"))
                                    : Regex(pattern.at("Regex").get<std::string>());
}

std::string text_in(const Json& section, const char* key) {
  const auto found = section.find(key);
  return found == section.end() || found->is_null() ? "" : found->get<std::string>();
}

const std::vector<std::string>& byte_alphabet() {
  static const std::vector<std::string> kAlphabet = [] {
    std::vector<std::string> alphabet;
    char32_t spare = 256;
    for (char32_t byte = 0; byte < 256; ++byte) {
      const bool is_printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      alphabet.push_back(utf8_of(is_printable ? byte : spare++));
    }
    return alphabet;
  }();
  return kAlphabet;
}

bool append_byte_tokens(std::string_view bytes, const Vocabulary& vocabulary,
                        std::vector<int64_t>& ids) {
  std::vector<int64_t> found;
  for (const char byte : bytes) {
    const auto entry = vocabulary.find(std::format("<0x{:02X}>", static_cast<uint8_t>(byte)));
    if (entry == vocabulary.end()) return false;
    found.push_back(entry->second);
  }
  ids.insert(ids.end(), found.begin(), found.end());
  return true;
}

}  // namespace quantscope::tokenizer
