// The parts of an Analysis that only text and speech models have. Every interval is of 95%.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/stats/figures.h"

namespace quantscope::inline analysis {

/// Of the tokens' KL divergences.
struct KlTail {
  double p99 = 0;
  double p999 = 0;
  double max = 0;
};

struct Perplexity {
  double reference = 0;
  double candidate = 0;
  double ratio = 0;  ///< the candidate's over the reference's
  std::optional<Range> reference_interval;
  std::optional<Range> candidate_interval;
  std::optional<Range> ratio_interval;
};

/// The text a token at a time, with each side on its own cache.
struct Stepwise {
  double kl = 0;
  std::optional<Range> kl_interval;
  double agreement = 0;
  std::optional<Range> agreement_interval;
  uint64_t tokens = 0;
};

/// What an output of such a model is judged by.
struct LanguageFigures {
  std::optional<double> kl;  ///< the mean over the scored tokens, in nats
  std::optional<Range> kl_interval;
  std::optional<KlTail> kl_tail;
  std::optional<Perplexity> perplexity;
  std::optional<Stepwise> stepwise;
  std::optional<double> pooled_cosine;
  std::optional<Range> pooled_cosine_interval;
  std::optional<double> wer;  ///< of the candidate's transcripts against the reference's
  std::optional<Range> wer_interval;
  /// With only that model the candidate's.
  std::optional<double> wer_of_encoder;
  std::optional<double> wer_of_decoder;
};

/// A place where the two sides answer differently, in the words of the data.
struct Example {
  std::string kind;  ///< one of the constants below
  std::string sample;
  std::string input;
  std::string reference;
  std::string candidate;
  double difference = 0;  ///< by which those of a kind are ranked
};

// The kinds of Example. JSON and bundles hold them, so they never change.

/// The likeliest next token. The difference is the KL divergence.
inline constexpr const char* kNextToken = "token";
/// Greedy continuations. The difference is the number of tokens before they part.
inline constexpr const char* kContinuation = "continuation";
/// A neighbour that was lost, and one that took its place. The difference is the share lost.
inline constexpr const char* kNeighbour = "neighbour";
/// The class of a text, or of some of its tokens. The difference counts those.
inline constexpr const char* kClass = "class";
/// Words of the transcripts. The difference counts the edits.
inline constexpr const char* kWords = "words";

}  // namespace quantscope::inline analysis
