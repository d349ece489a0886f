// The segmentation with the greatest sum of its pieces' log-probabilities, by Viterbi's algorithm.
// A character that is no piece costs more than the rarest one, and a run of them is one token.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <stdexcept>

#include "core/io/text.h"
#include "core/tokenizer/steps.h"

namespace quantscope::tokenizer {
namespace {

constexpr double kUnknownPenalty = 10;

class Unigram {
 public:
  Unigram(const Json& model, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary), falls_back_to_bytes_(model.value("byte_fallback", false)) {
    for (const Json& piece : model.at("vocab")) {
      longest_ = std::max(longest_, piece.at(0).get_ref<const std::string&>().size());
      scores_.push_back(piece.at(1).get<double>());
    }
    if (!model.value("unk_id", Json()).is_number_unsigned() || scores_.empty())
      throw std::invalid_argument("Unigram without an unk_id");
    unknown_ = model["unk_id"].get<int64_t>();
    unknown_score_ = std::ranges::min(scores_) - kUnknownPenalty;
  }

  void operator()(const std::string& word, std::vector<int64_t>& ids) const {
    const std::vector<Path> best = best_paths(word);
    std::vector<std::pair<std::string_view, int64_t>> pieces;
    for (size_t end = word.size(); end > 0;) {
      size_t start = best[end].start;
      while (best[end].id == unknown_ && start > 0 && best[start].id == unknown_)
        start = best[start].start;
      pieces.emplace_back(std::string_view(word).substr(start, end - start), best[end].id);
      end = start;
    }
    for (const auto& [piece, id] : pieces | std::views::reverse) {
      if (id != unknown_ || !falls_back_to_bytes_ || !append_byte_tokens(piece, vocabulary_, ids))
        ids.push_back(id);
    }
  }

 private:
  /// The best way to cover the word up to some byte, by its last piece.
  struct Path {
    double score = -INFINITY;
    size_t start = 0;
    int64_t id = 0;
  };

  std::vector<Path> best_paths(const std::string& word) const {
    std::vector<Path> best(word.size() + 1);
    best[0].score = 0;
    for (size_t start = 0, width = 0; start < word.size(); start += width) {
      width = first_character(std::string_view(word).substr(start)).bytes.size();
      for (size_t size = width; size <= std::max(width, longest_) && start + size <= word.size();
           ++size) {
        const auto piece = vocabulary_.find(word.substr(start, size));
        const bool is_known = piece != vocabulary_.end();
        if (!is_known && size > width) continue;
        const double score =
            best[start].score + (is_known ? scores_[piece->second] : unknown_score_);
        if (score > best[start + size].score)
          best[start + size] = {score, start, is_known ? piece->second : unknown_};
      }
    }
    return best;
  }

  const Vocabulary& vocabulary_;
  bool falls_back_to_bytes_;
  std::vector<double> scores_;
  size_t longest_ = 0;
  int64_t unknown_ = 0;
  double unknown_score_ = 0;
};

}  // namespace

Segmenter unigram(const Json& model, const Vocabulary& vocabulary) {
  return Unigram(model, vocabulary);
}

}  // namespace quantscope::tokenizer
