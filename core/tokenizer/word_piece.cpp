// From the left, the longest piece that the vocabulary has. A word that cannot be covered so is one
// unknown token.

#include <nlohmann/json.hpp>

#include <stdexcept>

#include "core/tokenizer/steps.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::tokenizer {

Segmenter word_piece(const Json& model, const Vocabulary& vocabulary) {
  const auto unknown = vocabulary.find(text_in(model, "unk_token"));
  if (unknown == vocabulary.end()) throw std::invalid_argument("WordPiece without an unk_token");
  return
      [&vocabulary, unknown = unknown->second, prefix = text_in(model, "continuing_subword_prefix"),
       longest = model.value("max_input_chars_per_word", size_t{100})](const std::string& word,
                                                                       std::vector<int64_t>& ids) {
        const size_t first = ids.size();
        size_t start = 0;
        size_t end = characters_of(word).size() > longest ? 0 : word.size();
        while (start < end) {
          const auto piece =
              vocabulary.find((start > 0 ? prefix : "") + word.substr(start, end - start));
          if (piece == vocabulary.end()) {
            --end;
          } else {
            ids.push_back(piece->second);
            start = std::exchange(end, word.size());
          }
        }
        if (start == word.size()) return;
        ids.resize(first);
        ids.push_back(unknown);
      };
}

}  // namespace quantscope::tokenizer
