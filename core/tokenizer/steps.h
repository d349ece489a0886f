// The steps of a tokenizer, each made from its section of tokenizer.json. The makers throw
// std::invalid_argument with the name of what they do not know, and nlohmann's errors for a
// malformed section.

#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/tokenizer/regex.h"

namespace quantscope::tokenizer {

using Json = nlohmann::json;
using Vocabulary = std::unordered_map<std::string, int64_t>;

using Normalizer = std::function<std::string(std::string_view text)>;
Normalizer normalizer_of(const Json& section);
/// SentencePiece's table of replacements.
Normalizer precompiled_normalizer(std::string_view table);

/// Splits a piece of text into words. `is_first` holds for the piece that starts the text.
using PreTokenizer = std::function<std::vector<std::string>(std::string piece, bool is_first)>;
PreTokenizer pre_tokenizer_of(const Json& section);

/// Appends the ids of one word's tokens.
using Segmenter = std::function<void(const std::string& word, std::vector<int64_t>& ids)>;
// The vocabulary must outlive the result.
Segmenter word_piece(const Json& model, const Vocabulary& vocabulary);
Segmenter byte_pair_encoding(const Json& model, const Vocabulary& vocabulary);
Segmenter unigram(const Json& model, const Vocabulary& vocabulary);

/// Of the member "pattern".
Regex pattern_in(const Json& section);
/// Empty if the member is absent or null.
std::string text_in(const Json& section, const char* key);
/// The printable character that byte-level tokenizers write for each byte.
const std::vector<std::string>& byte_alphabet();
/// Appends a token such as <0x0A> for each byte, if the vocabulary has them all.
bool append_byte_tokens(std::string_view bytes, const Vocabulary& vocabulary,
                        std::vector<int64_t>& ids);

}  // namespace quantscope::tokenizer
