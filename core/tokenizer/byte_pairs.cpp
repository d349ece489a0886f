// Byte-pair encoding: a word starts as its characters. The neighbours whose merge comes earliest in
// the model's list are joined, the leftmost first, until no merge applies.

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <queue>
#include <stdexcept>

#include "core/tokenizer/steps.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::tokenizer {
namespace {

class BytePairs {
 public:
  BytePairs(const Json& model, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        prefix_(text_in(model, "continuing_subword_prefix")),
        suffix_(text_in(model, "end_of_word_suffix")),
        unknown_(id_of(text_in(model, "unk_token"))),
        fuses_unknown_(model.value("fuse_unk", false)),
        falls_back_to_bytes_(model.value("byte_fallback", false)),
        takes_whole_words_(model.value("ignore_merges", false)) {
    if (model.value("dropout", Json()).is_number() && model["dropout"] > 0)
      throw std::invalid_argument("BPE with dropout");
    size_t rank = 0;
    for (const Json& merge : model.at("merges")) add_merge(merge, rank++);
  }

  void operator()(const std::string& word, std::vector<int64_t>& ids) const {
    if (const auto whole = takes_whole_words_ ? id_of(word) : std::nullopt)
      return ids.push_back(*whole);
    for (const int64_t id : merged(symbols_of(word))) {
      if (id != kGone) ids.push_back(id);
    }
  }

 private:
  static constexpr int64_t kGone = -1;

  struct Merge {
    size_t rank;
    int64_t result;
  };

  std::optional<int64_t> id_of(const std::string& token) const {
    const auto entry = vocabulary_.find(token);
    return entry == vocabulary_.end() ? std::nullopt : std::optional(entry->second);
  }

  /// It is written as a pair, or as one text with a space.
  void add_merge(const Json& merge, size_t rank) {
    std::string left = (merge.is_array() ? merge.at(0) : merge).get<std::string>();
    const std::string right =
        merge.is_array() ? merge.at(1).get<std::string>() : left.substr(left.find(' ') + 1);
    if (!merge.is_array()) left = left.substr(0, left.find(' '));
    const auto first = id_of(left);
    const auto second = id_of(right);
    const auto result = id_of(left + right.substr(std::min(prefix_.size(), right.size())));
    if (!first || !second || !result)
      throw std::invalid_argument("a merge of tokens that are not in the vocabulary");
    merges_[{*first, *second}] = {rank, *result};
  }

  std::vector<int64_t> symbols_of(const std::string& word) const {
    const std::vector<std::string_view> characters = characters_of(word);
    std::vector<int64_t> symbols;
    bool follows_unknown = false;
    for (size_t i = 0; i < characters.size(); ++i) {
      const std::string token = (i > 0 ? prefix_ : "") + std::string(characters[i]) +
                                (i + 1 == characters.size() ? suffix_ : "");
      const std::optional<int64_t> id = id_of(token);
      const bool is_known =
          id || (falls_back_to_bytes_ && append_byte_tokens(token, vocabulary_, symbols));
      if (id) symbols.push_back(*id);
      if (!is_known && unknown_ && !(fuses_unknown_ && follows_unknown))
        symbols.push_back(*unknown_);
      follows_unknown = !is_known;
    }
    return symbols;
  }

  /// With a heap, as a tokenizer that does not split its text has words of a million symbols.
  std::vector<int64_t> merged(std::vector<int64_t> symbols) const {
    const size_t size = symbols.size();
    std::vector<size_t> next(size);
    std::vector<size_t> previous(size);
    for (size_t i = 0; i < size; ++i) next[i] = i + 1, previous[i] = i - 1;
    const auto merge_at = [&](size_t left) -> const Merge* {
      if (left >= size || next[left] >= size) return nullptr;
      const auto entry = merges_.find({symbols[left], symbols[next[left]]});
      return entry == merges_.end() ? nullptr : &entry->second;
    };
    using Place = std::pair<size_t, size_t>;  // a rank, and the left symbol
    std::priority_queue<Place, std::vector<Place>, std::greater<>> places;
    const auto offer = [&](size_t left) {
      if (const Merge* merge = merge_at(left)) places.emplace(merge->rank, left);
    };
    for (size_t i = 0; i < size; ++i) offer(i);
    while (!places.empty()) {
      const auto [rank, left] = places.top();
      places.pop();
      const Merge* merge = merge_at(left);
      if (!merge || merge->rank != rank) continue;  // one of the two has been merged since
      symbols[left] = merge->result;
      symbols[next[left]] = kGone;
      next[left] = next[next[left]];
      if (next[left] < size) previous[next[left]] = left;
      offer(previous[left]);
      offer(left);
    }
    return symbols;
  }

  const Vocabulary& vocabulary_;
  std::string prefix_;
  std::string suffix_;
  std::optional<int64_t> unknown_;
  bool fuses_unknown_;
  bool falls_back_to_bytes_;
  bool takes_whole_words_;
  std::map<std::pair<int64_t, int64_t>, Merge> merges_;
};

}  // namespace

Segmenter byte_pair_encoding(const Json& model, const Vocabulary& vocabulary) {
  return BytePairs(model, vocabulary);
}

}  // namespace quantscope::tokenizer
