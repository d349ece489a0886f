#include "core/metrics/word_errors.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <span>

#include "core/base/strings.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::metrics {
namespace {

/// Errors come in runs, so it is stretches of this many words that count as independent trials.
constexpr size_t kWordsPerTrial = 10;
constexpr size_t kWordsOfContext = 5;
constexpr size_t kMostWordsShown = 24;
constexpr size_t kMostRuns = 10;

using WordList = std::span<const std::string>;

/// Words of each side, from `first` up to `end`, that take each other's place.
struct ChangedRun {
  size_t reference_first;
  size_t reference_end;
  size_t candidate_first;
  size_t candidate_end;

  size_t edits() const {
    return std::max(reference_end - reference_first, candidate_end - candidate_first);
  }
};

/// Along one cheapest alignment, by Levenshtein's distance, from the last to the first.
std::vector<ChangedRun> changed_runs(WordList reference, WordList candidate) {
  std::vector<std::vector<size_t>> cost(reference.size() + 1,
                                        std::vector<size_t>(candidate.size() + 1));
  const auto diagonal = [&](size_t r, size_t c) {
    return cost[r - 1][c - 1] + (reference[r - 1] == candidate[c - 1] ? 0 : 1);
  };
  for (size_t r = 0; r <= reference.size(); ++r) {
    for (size_t c = 0; c <= candidate.size(); ++c)
      cost[r][c] = r == 0 || c == 0
                       ? r + c
                       : std::min({diagonal(r, c), cost[r - 1][c] + 1, cost[r][c - 1] + 1});
  }
  std::vector<ChangedRun> runs;
  for (size_t r = reference.size(), c = candidate.size(); r + c > 0;) {
    const ChangedRun empty{r, r, c, c};
    const size_t before = cost[r][c];
    const bool takes_both = r > 0 && c > 0 && before == diagonal(r, c);
    const bool deletes = !takes_both && r > 0 && before == cost[r - 1][c] + 1;
    r -= takes_both || deletes ? 1 : 0;
    c -= deletes ? 0 : 1;
    if (cost[r][c] == before) continue;
    if (runs.empty() || runs.back().reference_first != empty.reference_end ||
        runs.back().candidate_first != empty.candidate_end)
      runs.push_back(empty);
    runs.back().reference_first = r;
    runs.back().candidate_first = c;
  }
  return runs;
}

std::string phrase_of(WordList words, size_t first, size_t end) {
  if (first == end) return "(nothing)";
  const std::string shown = join(words.subspan(first, std::min(end - first, kMostWordsShown)), " ");
  return end - first > kMostWordsShown ? std::format("{} … ({} words)", shown, end - first) : shown;
}

}  // namespace

void WordErrors::add(const std::string& sample, const std::string& reference,
                     const std::string& candidate) {
  const std::vector<std::string> expected = tokenizer::words_of(reference);
  const std::vector<std::string> actual = tokenizer::words_of(candidate);
  std::vector<size_t> edits(expected.size() / kWordsPerTrial + 1);
  for (const ChangedRun& run : changed_runs(expected, actual) | std::views::reverse) {
    // An edit for each of the run's words. What was inserted beyond those counts at its last.
    const size_t first = std::min(run.reference_first, std::max<size_t>(expected.size(), 1) - 1);
    const size_t last = std::max(run.reference_end, first + 1) - 1;
    for (size_t edit = 0; edit < run.edits(); ++edit)
      ++edits[std::min(first + edit, last) / kWordsPerTrial];
    const size_t context = std::min(run.reference_first, kWordsOfContext);
    runs_.push_back({kWords, sample,
                     join(WordList(expected).subspan(run.reference_first - context, context), " "),
                     phrase_of(expected, run.reference_first, run.reference_end),
                     phrase_of(actual, run.candidate_first, run.candidate_end),
                     static_cast<double>(run.edits())});
  }
  for (size_t trial = 0; trial < edits.size(); ++trial) {
    const size_t words = std::min(kWordsPerTrial, expected.size() - trial * kWordsPerTrial);
    wrong_words_.add(static_cast<double>(std::min(edits[trial], words)), words);
    // Words that are made up where the reference hears none count too.
    errors_.add(static_cast<double>(edits[trial]),
                edits[trial] > 0 ? std::max<size_t>(words, 1) : words);
  }
  std::ranges::stable_sort(runs_, std::greater(), &Example::difference);
  runs_.resize(std::min(runs_.size(), kMostRuns));
}

Range WordErrors::interval() const {
  // Without any error, the trials do not scatter. Wilson's interval still allows for rare ones.
  const Range by_words =
      wilson_interval(wrong_words_.mean().value_or(0), static_cast<double>(errors_.answers()));
  // One loop of made-up words scatters the trials widely, but cannot make a low rate likelier.
  const double least = wrong_words_.interval({0, 1}).value_or(by_words).min;
  const double most = errors_.interval({0, INFINITY}).value_or(by_words).max;
  return {std::min(by_words.min, least), std::max({by_words.max, most, rate().value_or(0)})};
}

}  // namespace quantscope::metrics
