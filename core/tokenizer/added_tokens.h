#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tokenizer/steps.h"

namespace quantscope::tokenizer {

/// Tokens such as [MASK], which are found in the text before it is split into words.
class AddedTokens {
 public:
  /// Plain text, or one of the tokens.
  struct Part {
    std::string_view text;
    std::optional<int64_t> id;
  };

  /// `content` is what to look for, and `entry` is from the list "added_tokens".
  void add(std::string content, const Json& entry);
  /// The leftmost match wins, and then the longest. No part is empty.
  std::vector<Part> split(std::string_view text) const;

 private:
  struct Token {
    std::string content;
    int64_t id = 0;
    bool is_single_word = false;
    bool strips_left = false;
    bool strips_right = false;
  };

  const Token* longest_at(std::string_view text) const;

  std::vector<std::vector<Token>> by_first_byte_{256};
};

}  // namespace quantscope::tokenizer
