#include "core/dumps/match/two_dumps/similar_names.h"

#include <algorithm>
#include <numeric>

#include "core/base/strings.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/names.h"

namespace quantscope::dumps {
namespace {

using WordSpan = std::span<const std::string>;

size_t letters_in(WordSpan words) {
  return std::accumulate(words.begin(), words.end(), size_t{0},
                         [](size_t sum, const std::string& word) { return sum + word.size(); });
}

std::string without_digits(std::string word) {
  std::erase_if(word, [](char c) { return c >= '0' && c <= '9'; });
  return word;
}

/// Whether what follows the shared words leaves both names those of one layer.
bool ends_agree(WordSpan shared, WordSpan a, WordSpan b) {
  if (a.empty()) std::swap(a, b);
  if (a.empty()) return true;
  // "Relu_1" is not "Relu", but "Relu:0" is.
  if (b.empty()) return a[0] == "0" || !without_digits(a[0]).empty();
  const bool is_stem = shared.size() > 1 || without_digits(shared[0]) != shared[0];
  return is_stem && std::max(a.size(), b.size()) <= kLongestNameSuffix &&
         without_digits(a[0]) != without_digits(b[0]);
}

/// The most letters that the start of `part` shares with any stretch of `whole`.
size_t shared_letters(WordSpan part, WordSpan whole) {
  size_t most = 0;
  for (; !whole.empty(); whole = whole.subspan(1)) {
    const auto [in_part, in_whole] = std::ranges::mismatch(part, whole);
    const WordSpan shared(part.begin(), in_part);
    if (!shared.empty() && ends_agree(shared, {in_part, part.end()}, {in_whole, whole.end()})) {
      most = std::max(most, letters_in(shared));
    }
  }
  return most;
}

}  // namespace

std::vector<Words> distinctive_words(std::span<const std::string> names) {
  std::vector<Words> all;
  for (const std::string& name : names) {
    const std::string plain = lower_case(unmangled(name));
    Words& words = all.emplace_back();
    for (const std::string_view word : split(plain, '_')) words.emplace_back(word);
  }
  const auto all_share = [&](auto word_of) {
    return all.size() > 1 && std::ranges::all_of(all, [&](const Words& words) {
             return words.size() > 1 && word_of(words) == word_of(all[0]);
           });
  };
  while (all_share([](const Words& words) { return words.front(); })) {
    for (Words& words : all) words.erase(words.begin());
  }
  while (all_share([](const Words& words) { return words.back(); })) {
    for (Words& words : all) words.pop_back();
  }
  return all;
}

double name_similarity(const Words& a, const Words& b) {
  // A bare number is a position in a list, and each tool has its own list.
  const auto is_number = [](const Words& words) {
    return std::ranges::all_of(words,
                               [](const auto& word) { return without_digits(word).empty(); });
  };
  if (is_number(a) || is_number(b)) return 0;
  return static_cast<double>(std::max(shared_letters(a, b), shared_letters(b, a))) /
         static_cast<double>(std::max(letters_in(a), letters_in(b)));
}

}  // namespace quantscope::dumps
