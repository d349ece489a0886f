#include "core/tokenizer/added_tokens.h"

#include <nlohmann/json.hpp>

#include "core/io/text.h"

namespace quantscope::tokenizer {
namespace {

/// Empty for an empty text.
std::string_view last_character(std::string_view text) {
  size_t size = std::min<size_t>(text.size(), 1);
  while (size < text.size() && (text[text.size() - size] & 0xC0) == 0x80) ++size;
  return text.substr(text.size() - size);
}

std::string_view leading_character(std::string_view text) {
  return text.empty() ? text : first_character(text).bytes;
}

bool is_space(std::string_view character) {
  static const Regex kSpace(R"(\s)");
  return !kSpace.matches(character).empty();
}

bool is_part_of_word(std::string_view character) {
  static const Regex kLetter(R"(\w)");
  return !kLetter.matches(character).empty();
}

}  // namespace

void AddedTokens::add(std::string content, const Json& entry) {
  if (content.empty()) return;
  std::vector<Token>& alike = by_first_byte_[static_cast<uint8_t>(content[0])];
  alike.push_back({std::move(content), entry.at("id").get<int64_t>(),
                   entry.value("single_word", false), entry.value("lstrip", false),
                   entry.value("rstrip", false)});
}

const AddedTokens::Token* AddedTokens::longest_at(std::string_view text) const {
  const Token* longest = nullptr;
  for (const Token& token : by_first_byte_[static_cast<uint8_t>(text[0])]) {
    if (text.starts_with(token.content) &&
        (!longest || token.content.size() > longest->content.size()))
      longest = &token;
  }
  return longest;
}

std::vector<AddedTokens::Part> AddedTokens::split(std::string_view text) const {
  std::vector<Part> parts;
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const Token* token = longest_at(text.substr(at));
    std::string_view before = text.substr(done, at - done);
    const std::string_view neighbour = last_character(text.substr(0, at));
    at += token ? token->content.size() : 1;
    if (!token) continue;
    const auto next = [&] { return leading_character(text.substr(at)); };
    if (token->is_single_word && (is_part_of_word(neighbour) || is_part_of_word(next()))) continue;
    while (token->strips_left && is_space(last_character(before)))
      before.remove_suffix(last_character(before).size());
    while (token->strips_right && is_space(next())) at += next().size();
    if (!before.empty()) parts.push_back({before});
    parts.push_back({token->content, token->id});
    done = at;
  }
  if (done < text.size()) parts.push_back({text.substr(done)});
  return parts;
}

}  // namespace quantscope::tokenizer
