#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/tokenizer/steps.h"

namespace quantscope::tokenizer {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kPunctuation = R"([!-/:-@\[-`{-~\p{P}])";
constexpr std::string_view kBlank = R"(\p{White_Space})";
constexpr std::string_view kWordsAndSymbols =
    R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}]+|)"
    R"([^\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200C}\x{200D}\p{White_Space}]+)";
constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// What becomes of a delimiter.
enum class Behavior : uint8_t { removed, isolated, with_previous, with_next, contiguous };

Behavior behavior_in(const Json& section) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"});
  const std::string name = section.value("behavior", "Isolated");
  const auto found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw std::invalid_argument("the behavior " + name);
  return static_cast<Behavior>(found - kNames.begin());
}

/// With `inverts`, the delimiters are what the pattern does not match.
Words split_at(std::string_view text, const Regex& pattern, Behavior behavior, bool inverts) {
  Words words;
  bool follows_delimiter = false;
  const auto add = [&](std::string_view part, bool is_delimiter) {
    if (part.empty()) return;
    const bool joins =
        (behavior == Behavior::with_previous && is_delimiter && !follows_delimiter) ||
        (behavior == Behavior::with_next && !is_delimiter && follows_delimiter) ||
        (behavior == Behavior::contiguous && is_delimiter == follows_delimiter);
    follows_delimiter = is_delimiter;
    if (is_delimiter && behavior == Behavior::removed) return;
    (joins && !words.empty() ? words.back() : words.emplace_back()) += part;
  };
  size_t done = 0;
  for (const std::string_view match : pattern.matches(text)) {
    const auto start = static_cast<size_t>(match.data() - text.data());
    add(text.substr(done, start - done), inverts);
    add(match, !inverts);
    done = start + match.size();
  }
  add(text.substr(done), inverts);
  return words;
}

PreTokenizer splitting(Regex pattern, Behavior behavior, bool inverts = false) {
  return [=, pattern = std::move(pattern)](const std::string& piece, bool /*is_first*/) {
    return split_at(piece, pattern, behavior, inverts);
  };
}

PreTokenizer one_after_another(std::vector<PreTokenizer> steps) {
  return [steps = std::move(steps)](std::string piece, bool is_first) {
    Words words = {std::move(piece)};
    for (const PreTokenizer& step : steps) {
      Words parts;
      for (size_t i = 0; i < words.size(); ++i)
        std::ranges::move(step(std::move(words[i]), is_first && i == 0), std::back_inserter(parts));
      words = std::move(parts);
    }
    return words;
  };
}

PreTokenizer byte_level(const Json& section) {
  return [adds_space = section.value("add_prefix_space", true),
          splits = section.value("use_regex", true),
          pattern = Regex(kGpt2Words)](std::string piece, bool /*is_first*/) {
    if (adds_space && !piece.starts_with(' ')) piece.insert(0, " ");
    Words words = splits ? split_at(piece, pattern, Behavior::isolated, false) : Words{piece};
    for (std::string& word : words) {
      for (const char byte : std::exchange(word, {}))
        word += byte_alphabet()[static_cast<uint8_t>(byte)];
    }
    return words;
  };
}

PreTokenizer metaspace(const Json& section) {
  const std::string mark = text_in(section, "replacement");
  const std::string scheme =
      section.value("prepend_scheme", section.value("add_prefix_space", true) ? "always" : "never");
  return [mark, scheme, splits = section.value("split", true), space = Regex(" "),
          at_mark = Regex::literal(mark)](std::string piece, bool is_first) {
    piece = space.replace(piece, mark);
    if ((scheme == "always" || (scheme == "first" && is_first)) && !piece.starts_with(mark))
      piece.insert(0, mark);
    return splits ? split_at(piece, at_mark, Behavior::with_next, false) : Words{piece};
  };
}

}  // namespace

PreTokenizer pre_tokenizer_of(const Json& section) {
  if (section.is_null()) return one_after_another({});
  const std::string type = text_in(section, "type");
  if (type == "ByteLevel") return byte_level(section);
  if (type == "Metaspace") return metaspace(section);
  if (type == "WhitespaceSplit") return splitting(Regex(kBlank), Behavior::removed);
  if (type == "Whitespace") return splitting(Regex(kWordsAndSymbols), Behavior::removed, true);
  if (type == "Punctuation") return splitting(Regex(kPunctuation), behavior_in(section));
  if (type == "CharDelimiterSplit")
    return splitting(Regex::literal(text_in(section, "delimiter")), Behavior::removed);
  if (type == "Split")
    return splitting(pattern_in(section), behavior_in(section), section.value("invert", false));
  if (type == "Digits") {
    return splitting(Regex(R"(\p{N})"), section.value("individual_digits", false)
                                            ? Behavior::isolated
                                            : Behavior::contiguous);
  }
  if (type == "BertPreTokenizer") {
    return one_after_another({splitting(Regex(kBlank), Behavior::removed),
                              splitting(Regex(kPunctuation), Behavior::isolated)});
  }
  if (type != "Sequence") throw std::invalid_argument("the pre-tokenizer " + type);
  std::vector<PreTokenizer> steps;
  for (const Json& step : section.at("pretokenizers")) steps.push_back(pre_tokenizer_of(step));
  return one_after_another(std::move(steps));
}

}  // namespace quantscope::tokenizer
