#include "core/search/score.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/analysis/judging/language_status.h"
#include "core/analysis/judging/status.h"

namespace quantscope::search {
namespace {

/// An output that stays above this has lost nothing that a task could notice.
constexpr double kAmpleDb = 40;
/// The agreement may fall by one sample's answer, which may be a near tie, but within these bounds.
constexpr Range kAgreementNoise = {0.05, 0.1};
/// A gain of another output than the worst counts for this share. The verdict does not go by it,
/// and the best of many outputs gains more by chance.
constexpr double kWeightOfAnotherOutput = 0.5;
/// One sample of a few can cost an output several dB, or a detector its only box. A remedy that
/// gains this much more than it loses is still worth a proof on other samples.
constexpr double kClearGainDb = 6;

/// Nothing for an output without an error figure, unless its shapes differ and no task judges it.
std::optional<double> sqnr_of(const OutputResult& output) {
  if (output.error.new_non_finite > 0) return -kMaxSqnrDb;
  if (const std::optional<double> own = language_db(output.language)) return own;
  if (output.error.elements == 0 && !output.identical && !output.agreement) return 0;
  return output.error.sqnr_db;
}

/// Below 0 dB an output is only noise, and more or less of it is no difference.
double gain_between(double before_db, double after_db) {
  return std::max(after_db, 0.0) - std::max(before_db, 0.0);
}

double counted_gain(const Proof& proof) {
  return gain_between(proof.before_db, proof.after_db) *
         (proof.output ? kWeightOfAnotherOutput : 1);
}

/// The worst output may be poor for a second reason, and then shows nothing of a right remedy.
/// So each other output that has diverged can prove it too.
Proof of_best_output(Proof best, const Score& before, const Score& after) {
  for (size_t i = 0; i < after.analysis.outputs.size(); ++i) {
    const OutputResult& now = after.analysis.outputs[i];
    const std::optional<double> was_db = sqnr_of(before.analysis.outputs[i]);
    const std::optional<double> now_db = sqnr_of(now);
    if (!now.is_main || !was_db || !now_db || *was_db >= kDivergentSqnrDb) continue;
    const Proof other{*was_db,        *now_db,       false,   best.samples,
                      best.agreement, best.accuracy, now.name};
    if (counted_gain(other) > std::max(counted_gain(best), 0.0)) best = other;
  }
  return best;
}

Proof compare_scores(const Score& before, const Score& after, bool has_lost_slice) {
  Proof proof{before.sqnr_db, after.sqnr_db, false, after.analysis.samples};
  if (before.agreement && after.agreement) proof.agreement = {*before.agreement, *after.agreement};
  if (before.analysis.accuracy && after.analysis.accuracy)
    proof.accuracy = {before.analysis.accuracy->candidate, after.analysis.accuracy->candidate};
  if (has_lost_slice && before.slice_db && after.slice_db && after.sqnr_db > -kMaxSqnrDb &&
      gain_between(*before.slice_db, *after.slice_db) >
          gain_between(before.sqnr_db, after.sqnr_db)) {
    proof.before_db = *before.slice_db;
    proof.after_db = *after.slice_db;
    proof.of_slice = true;
  }
  proof = of_best_output(std::move(proof), before, after);
  const LanguageFigures was = figures_for_db(before.analysis, proof.before_db);
  const LanguageFigures now = figures_for_db(after.analysis, proof.after_db);
  const auto change = [&](std::optional<double> from, std::optional<double> to) {
    return from && to && proof.before_db > -kMaxSqnrDb ? std::optional(Change{*from, *to})
                                                       : std::nullopt;
  };
  proof.kl = change(was.kl, now.kl);
  proof.pooled_cosine = change(was.pooled_cosine, now.pooled_cosine);
  proof.wer = change(before.wer, after.wer);
  return proof;
}

/// The worst that a remedy does to any main output.
struct Harm {
  double loss_db = 0;  ///< infinite for new non-finite values
  bool loses_agreement = false;

  bool is_beyond_noise() const { return loss_db > kLeastGainDb || loses_agreement; }
};

Harm harm_between(const Score& before, const Score& after) {
  const double one_answer = std::clamp(1 / static_cast<double>(after.analysis.samples),
                                       kAgreementNoise.min, kAgreementNoise.max);
  Harm harm{.loses_agreement = before.wer && after.wer > *before.wer + kFineWer};
  for (size_t i = 0; i < after.analysis.outputs.size(); ++i) {
    const OutputResult& was = before.analysis.outputs[i];
    const OutputResult& now = after.analysis.outputs[i];
    if (!now.is_main) continue;
    if (now.error.new_non_finite > 0 && was.error.new_non_finite == 0) return {INFINITY};
    const double was_db = std::min(sqnr_of(was).value_or(0), kAmpleDb);
    harm.loss_db = std::max(harm.loss_db, -gain_between(was_db, sqnr_of(now).value_or(was_db)));
    // The factor lets a loss of exactly one answer pass, however it was rounded.
    harm.loses_agreement |=
        was.agreement && *was.agreement - now.agreement.value_or(1) > 1.001 * one_answer;
  }
  return harm;
}

}  // namespace

bool Score::is_at_least(const Score& other) const {
  const auto rank = [](const Score& score) {
    double sum_db = 0;
    for (const OutputResult& output : score.analysis.outputs)
      sum_db += output.is_main ? sqnr_of(output).value_or(0) : 0;
    return std::tuple(score.sqnr_db, score.agreement.value_or(0), sum_db);
  };
  return rank(*this) >= rank(other);
}

Score score_of(const Analysis& analysis) {
  Score score{
      {.samples = analysis.samples, .outputs = analysis.outputs, .accuracy = analysis.accuracy}};
  const auto lower = [](std::optional<double>& lowest, double value) {
    lowest = std::min(value, lowest.value_or(value));
  };
  bool all_have_figures = true;
  for (const OutputResult& output : analysis.outputs) {
    if (!output.is_main) continue;
    all_have_figures &= sqnr_of(output).has_value();
    score.sqnr_db = std::min(score.sqnr_db, sqnr_of(output).value_or(kMaxSqnrDb));
    if (output.worst_slice) lower(score.slice_db, output.worst_slice->sqnr_db);
    if (output.agreement) lower(score.agreement, *output.agreement);
    if (output.language.wer) score.wer = output.language.wer;
  }
  // Where the number of boxes differs, no output has an error figure.
  if (score.sqnr_db == kMaxSqnrDb && !all_have_figures) score.sqnr_db = 0;
  return score;
}

bool has_a_lost_slice(const Analysis& analysis) {
  return std::ranges::any_of(analysis.outputs, [](const OutputResult& output) {
    const std::optional<Slice>& slice = output.worst_slice;
    return output.is_main && slice && slice->counts &&
           (slice->collapsed ||
            (slice->sqnr_db < kFineSqnrDb && output.error.sqnr_db >= kFineSqnrDb));
  });
}

std::optional<Proof> proof_of(const Score& before, const Score& after, bool has_lost_slice) {
  Proof proof = compare_scores(before, after, has_lost_slice);
  if (counted_gain(proof) < kLeastGainDb || harm_between(before, after).is_beyond_noise())
    return std::nullopt;
  return proof;
}

double gain_of(const Score& before, const Score& after, bool has_lost_slice) {
  const double gain_db = counted_gain(compare_scores(before, after, has_lost_slice));
  const Harm harm = harm_between(before, after);
  if (!harm.is_beyond_noise()) return gain_db;
  return gain_db - harm.loss_db >= kClearGainDb ? gain_db - harm.loss_db : 0;
}

}  // namespace quantscope::search
