#include "core/analysis/judging/language_status.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/analysis/wording.h"

namespace quantscope::inline analysis {
namespace {

/// The perplexity is then nearly three times the reference's.
constexpr double kBrokenKl = 1;
/// A model that guesses has about this much, which is 0 dB.
constexpr double kKlOfGuessing = 10;
/// A model with nearly flat logits can change its top token without much divergence.
constexpr double kLeastTopTokenAgreement = 0.85;
/// The error is then as large as the embedding.
constexpr double kBrokenPooledCosine = 0.5;
/// Where all embeddings point nearly the same way, a high cosine does not keep their order.
constexpr double kLeastRecall = 0.85;
/// From here on, only ties among the neighbours can change.
constexpr double kCosineBeyondDoubt = 0.9995;
constexpr double kBrokenWer = 0.5;
constexpr double kMostFineWer = 0.07;
/// Without an interval, a figure decides only if it is this many times beyond its threshold.
constexpr double kMarginWithoutInterval = 10;

/// For a figure of which less is better.
Status by_thresholds(double loss, const std::optional<Range>& interval, double most_fine,
                     double least_broken) {
  const auto [low, high] =
      interval.value_or(Range{loss / kMarginWithoutInterval, loss * kMarginWithoutInterval});
  if (high <= most_fine) return Status::fine;
  if (low <= most_fine) return Status::inconclusive;
  return loss >= least_broken ? Status::broken : Status::degraded;
}

Status by_tokens(const OutputResult& output, double kl) {
  const LanguageFigures& figures = output.language;
  Status status = by_thresholds(kl, figures.kl_interval, kFineKl, kBrokenKl);
  if (output.agreement_interval && output.agreement_interval->max < kLeastTopTokenAgreement)
    status = std::max(status, Status::degraded);
  // Its few tokens can show a fault of the cache, but are not needed to clear the model.
  const std::optional<Stepwise>& steps = figures.stepwise;
  const Status stepwise =
      steps ? by_thresholds(steps->kl, steps->kl_interval, kFineKl, kBrokenKl) : Status::fine;
  return stepwise > Status::inconclusive ? std::max(status, stepwise) : status;
}

Status by_embeddings(const OutputResult& output, double cosine) {
  std::optional<Range> lack = output.language.pooled_cosine_interval;
  if (lack) lack = Range{1 - lack->max, 1 - lack->min};
  const Status status =
      by_thresholds(1 - cosine, lack, 1 - kFinePooledCosine, 1 - kBrokenPooledCosine);
  const bool loses_neighbours = cosine < kCosineBeyondDoubt && output.agreement_interval &&
                                output.agreement_interval->max < kLeastRecall;
  return loses_neighbours ? std::max(status, Status::degraded) : status;
}

Status by_words(double wer, Range interval) {
  if (wer <= kFineWer && interval.max <= kMostFineWer) return Status::fine;
  if (interval.min <= kFineWer) return Status::inconclusive;
  return wer >= kBrokenWer ? Status::broken : Status::degraded;
}

template <typename Text>
std::string with_interval(double value, const std::optional<Range>& interval, Text text) {
  if (!interval) return text(value);
  return std::format("{} ({} to {})", text(value), text(interval->min), text(interval->max));
}

}  // namespace

std::optional<Status> status_by_language(const OutputResult& output) {
  const LanguageFigures& figures = output.language;
  if (figures.wer) return by_words(*figures.wer, figures.wer_interval.value_or(Range{0, 1}));
  if (figures.kl) return by_tokens(output, *figures.kl);
  if (figures.pooled_cosine) return by_embeddings(output, *figures.pooled_cosine);
  return std::nullopt;
}

std::string_view deciding_figure(const LanguageFigures& figures) {
  if (figures.wer) return "word error rate";
  return figures.kl ? "KL divergence" : "pooled cosine";
}

std::string language_headline(const OutputResult& output, Status status) {
  const LanguageFigures& figures = output.language;
  if (figures.wer)
    return std::format("The transcripts differ in {} of the words.", percent(*figures.wer));
  if (figures.pooled_cosine) {
    return status == Status::fine ? "The embeddings are close to the reference's."
                                  : "The embeddings have moved away from the reference's.";
  }
  if (status == Status::fine) return "The candidate predicts nearly the same tokens.";
  if (figures.stepwise && figures.kl <= kFineKl && figures.stepwise->kl > kFineKl)
    return "The candidate loses accuracy when it runs on its own cache.";
  if (!figures.perplexity || figures.perplexity->ratio <= 1 + kFineKl)
    return "The candidate predicts other tokens than the reference.";
  return std::format("The perplexity rises by {}.", percent(figures.perplexity->ratio - 1));
}

std::vector<std::string> language_clauses(const OutputResult& output) {
  const LanguageFigures& figures = output.language;
  std::vector<std::string> clauses;
  if (figures.wer)
    clauses.push_back("the word error rate is " +
                      with_interval(*figures.wer, figures.wer_interval, percent));
  if (figures.wer_of_encoder && figures.wer_of_decoder && figures.wer > 0) {
    clauses.push_back(std::format("the encoder alone causes {} and the decoder alone {}",
                                  percent(*figures.wer_of_encoder),
                                  percent(*figures.wer_of_decoder)));
  }
  if (figures.kl)
    clauses.push_back("the KL divergence is " +
                      with_interval(*figures.kl, figures.kl_interval, kl_text));
  if (figures.stepwise) clauses.push_back("step by step it is " + kl_text(figures.stepwise->kl));
  if (figures.perplexity) {
    clauses.push_back(std::format("the perplexity goes from {:.4g} to {:.4g}",
                                  figures.perplexity->reference, figures.perplexity->candidate));
  }
  if (figures.pooled_cosine) {
    clauses.push_back("the pooled cosine is " + with_interval(*figures.pooled_cosine,
                                                              figures.pooled_cosine_interval,
                                                              cosine_text));
  }
  return clauses;
}

std::optional<double> language_db(const LanguageFigures& figures) {
  if (!figures.kl && !figures.pooled_cosine) return std::nullopt;
  const double noise =
      figures.kl ? *figures.kl / kKlOfGuessing : 2 * (1 - figures.pooled_cosine.value_or(1));
  return noise > 0 ? std::min(-10 * std::log10(noise), kMaxSqnrDb) : kMaxSqnrDb;
}

LanguageFigures figures_for_db(const Analysis& analysis, double decibels) {
  const double noise = decibels >= kMaxSqnrDb ? 0 : std::pow(10, -decibels / 10);
  // With outputs of several kinds, the number may be of any of them.
  const auto all_have = [&](std::optional<double> LanguageFigures::* figure) {
    return !analysis.outputs.empty() &&
           std::ranges::all_of(analysis.outputs, [&](const OutputResult& output) {
             return !output.is_main || output.language.*figure;
           });
  };
  if (all_have(&LanguageFigures::kl)) return {.kl = noise * kKlOfGuessing};
  if (all_have(&LanguageFigures::pooled_cosine))
    return {.pooled_cosine = std::max(1 - noise / 2, -1.0)};
  return {};
}

std::string kl_text(double kl) { return std::format("{:.3g}", kl); }

std::string cosine_text(double cosine) {
  return std::format("{:.{}f}", cosine, cosine > 0.9995 ? 6 : 4);
}

}  // namespace quantscope::inline analysis
